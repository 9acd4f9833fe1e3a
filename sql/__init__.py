"""Fixed SQL: the schema, the views, the macros and query templates."""
