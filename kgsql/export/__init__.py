"""Results out: files, RDF and PostgreSQL."""

OUTPUT_FORMATS = ("parquet", "csv", "tsv", "xlsx", "jsonl", "nt", "ttl")
