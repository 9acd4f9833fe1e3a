"""Finding a table's wrong cells, with no labels and no rules. It sees no database.

A cell can be doubted for three reasons: it breaks one of the table's `dependencies`, its
`spelling` is a slip away from a common value, or better sources disagree with it (`trust`).
`suspects` weighs them against each other.
"""
