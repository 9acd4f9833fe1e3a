#!/bin/sh
# Once: build the tables, let kgsql read them, and fill a column. Arguments go to `kgsql fill`.
set -eu
cd "$(dirname "$0")"
export KGSQL_DB=warehouse.duckdb

dbt build --exclude source:kgsql+
kgsql load --table teams --key team_id
kgsql fill --table employees --key employee_id --column office "$@"
dbt build --select source:kgsql+
