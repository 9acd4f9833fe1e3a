#!/bin/sh
# Once: tell kgsql what to read from the server at $WAREHOUSE, and train.
set -eu
cd "$(dirname "$0")"
export KGSQL_DB=staff.duckdb

kgsql load "$WAREHOUSE" --table teams --key team_id --column based_in=office
kgsql load "$WAREHOUSE" --table employees --key employee_id --column team=team_id \
    --column office --label-column name
kgsql run --target office "$@"
