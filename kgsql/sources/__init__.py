"""Facts in: files, tables, RDF and refresh."""
