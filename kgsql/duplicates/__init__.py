"""Pairs of entities that may be one thing, found from their facts and their values."""
