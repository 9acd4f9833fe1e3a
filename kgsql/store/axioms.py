"""Keeping an ontology's triples apart from the facts, so that none is learned or predicted."""

from kgsql.store.database import Store, read_sql

USES_ONTOLOGY = "ontology"  # A key of `meta`: "on", "off", or absent until RDF has been loaded.


def has_rdf_vocabulary(store: Store) -> bool:
    standard = "SELECT count(*) FROM kgsql_store.relations WHERE name ^@ 'http://www.w3.org/'"
    return bool(store.value(standard))


def set_axioms_apart(store: Store) -> None:
    """Call once `facts` holds all that the sources assert."""
    store.clear("axioms")
    if store.meta(USES_ONTOLOGY) != "off" and has_rdf_vocabulary(store):
        store.run(read_sql("ontology/set_axioms_apart"))
        store.set_meta(USES_ONTOLOGY, "on")
