"""Prefixed names, such as `rdf:type`, for IRIs."""

import re
from collections.abc import Mapping

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
XSD = "http://www.w3.org/2001/XMLSchema#"
SAME_AS = f"{OWL}sameAs"

# For files that declare none, such as N-Triples.
WELL_KNOWN = {
    "rdf": RDF,
    "rdfs": RDFS,
    "owl": OWL,
    "xsd": XSD,
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "dcterms": "http://purl.org/dc/terms/",
    "schema": "https://schema.org/",
    "dbo": "http://dbpedia.org/ontology/",
    "dbp": "http://dbpedia.org/property/",
    "dbr": "http://dbpedia.org/resource/",
    "wd": "http://www.wikidata.org/entity/",
    "wdt": "http://www.wikidata.org/prop/direct/",
}

PREFIXED_NAME = re.compile(r"(?:[^\W\d_][\w-]*)?:\w(?:[\w.-]*\w)?")
_IRI_IN_TEXT = re.compile(r'(["<])(\w+:[^\s"<>]+)[">]|\b\w+://(?:(?!\(\w+://)[^\s"<>])+')


def expanded(name: str, prefixes: Mapping[str, str]) -> str:
    """The IRI that a name stands for, or the name itself."""
    prefix, colon, local = name.partition(":")
    known = colon and prefix in prefixes and not local.startswith("//")
    return prefixes[prefix] + local if known else name


def abbreviated(name: str, prefixes: Mapping[str, str]) -> str:
    """The shortest prefixed form of an IRI, or the name itself."""
    forms = [
        f"{prefix}:{name.removeprefix(start)}"
        for prefix, start in prefixes.items()
        if name.startswith(start) and name != start
    ]
    return min(forms, key=len, default=name)


def abbreviated_text(text: str, prefixes: Mapping[str, str]) -> str:
    """A name, a rule or a sentence with its IRIs prefixed, in quotes where a rule needs them."""

    def short(found: re.Match[str]) -> str:
        iri = found[2] or found[0]
        name = abbreviated(iri, prefixes)
        return (
            name if name != iri and PREFIXED_NAME.fullmatch(name) else found[0].replace(iri, name)
        )

    return _IRI_IN_TEXT.sub(short, text) if "://" in text or "urn:" in text else text
