"""A classifier for one relation, over all that is known of its subjects.

`reading` gets that `knowledge` from the store, and `traits` describes the subjects by their values,
their facts and their neighbours'. The `learners` and the `votes` score the answers without seeing a
subject's own, and `classifier` weighs those scores into probabilities. `likeness` compares any two
entities by their values, for the feature block, through the `products` of their vectors.
"""
