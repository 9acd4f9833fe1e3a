"""The kinds of rule, each as a SQL condition on `kgsql_store.rules` or the view `rules`."""

# Rules of these origins take their role from their statistics. All others are always grounded.
MEASURED_ORIGINS = ("mined", "amie", "anyburl")
# Imagined counterexamples, so that a rule with few matches is not taken for certain.
UNSEEN_FAILURES = 5

MINED = "origin = 'mined'"
MEASURED = f"origin IN {MEASURED_ORIGINS}"
USER_RULE = f"origin NOT IN {MEASURED_ORIGINS}"  # Written by a person, in any dialect.
ONTOLOGY = "origin = 'ontology'"  # These are user rules too.
CONSTRAINT = "is_constraint"
CERTAIN = "certain"
