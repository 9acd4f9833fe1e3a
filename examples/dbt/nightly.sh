#!/bin/sh
# Every night: the tables, then kgsql, then what depends on kgsql. Arguments go to dbt.
set -eu
cd "$(dirname "$0")"
export KGSQL_DB=warehouse.duckdb

dbt build --exclude source:kgsql+ "$@"
kgsql refresh
dbt build --select source:kgsql+ "$@"
