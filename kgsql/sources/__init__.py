"""Data in: files, tables, frames and RDF, and reading them again.

`source` finds what to read, and a reader gives its `cells`. `rows` picks the facts out of them,
`staging` checks those and gives them ids, and `loading` merges them into the store.
"""

RDF_FORMATS = ("nt", "ttl", "nq", "trig", "rdf", "jsonld")
INPUT_FORMATS = ("csv", "tsv", "parquet", "json", "jsonl", "xlsx", "prolog", *RDF_FORMATS)
BASE_IRI = "urn:kgsql:"  # What `export` puts before a name that is no IRI.
