"""The catalogue of rules: adding, listing, statistics, lint and weights."""

DIALECTS = ("kgsql", "amie", "anyburl", "psl", "mln")
ORIGINS = ("user", "mined", "ontology", *DIALECTS[1:])
VERDICTS = ("supported", "mixed", "contradicted", "unconfirmed", "untested")


def counted(rules: int) -> str:
    return "1 rule" if rules == 1 else f"{rules:,} rules"
