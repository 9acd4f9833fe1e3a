#!/bin/sh
# Every night: read the tables again, update the results, and send them back.
# A step that fails ends the script, so the server keeps last night's table.
set -eu
cd "$(dirname "$0")"
export KGSQL_DB=staff.duckdb

kgsql refresh
kgsql status --check
kgsql export "$(cat suggested_offices.sql)" "$WAREHOUSE" --table suggested_offices --replace
