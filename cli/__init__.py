"""The command line: options in, rows out."""
