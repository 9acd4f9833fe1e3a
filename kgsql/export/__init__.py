"""Results out: files, RDF and PostgreSQL."""
