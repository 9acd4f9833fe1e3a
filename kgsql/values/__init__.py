"""A classifier for one relation, over all that is known of its subjects. It sees no database.

`traits` describes the subjects by their values, their facts and their neighbours'. Each of the
`learners` and the `votes` scores the answers without seeing a subject's own, and `classifier`
weighs those scores into probabilities.
"""
