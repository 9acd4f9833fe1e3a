"""Ranks, and the metrics of a model on held-out facts."""
