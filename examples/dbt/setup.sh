#!/bin/sh
# Once: build the tables, tell kgsql what to read, and train.
set -eu
cd "$(dirname "$0")"
export KGSQL_DB=warehouse.duckdb

dbt build --exclude source:kgsql+
kgsql load --table teams --key team_id --column based_in=office
kgsql load --table employees --key employee_id --column team=team_id --column office \
    --label-column name
kgsql run --target office "$@"
dbt build --select source:kgsql+
