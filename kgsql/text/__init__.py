"""Text as evidence between two entities.

`documents` reads each entity's name and description, and a `corpus` holds them as vectors of
`words`. `mentions` finds where one entity's text names another. `encoding` stores a pretrained
model's vectors, and `correlation` learns from such vectors how a relation's two ends go together.
"""
