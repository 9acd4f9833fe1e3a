"""The root of every error that a user can cause."""


class KgsqlError(Exception):
    """A mistake that the user can mend. The message names the place, the cause and the remedy."""
