"""The DuckDB file: connections, ids, splits, rules and the state of each stage."""
