"""RDFS and OWL 2 RL axioms as certain rules and constraints."""
