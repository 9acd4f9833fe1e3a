"""The Python twin of the command line."""

from kgsql.workbench.review import ReviewCommands
from kgsql.workbench.rules import RuleCommands


class Workbench(RuleCommands, ReviewCommands):
    """One graph and its model. Each command is a method, and rows come back as polars frames."""
