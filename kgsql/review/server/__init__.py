"""The review page: a small web server on loopback."""

DEFAULT_PORT = 8765
