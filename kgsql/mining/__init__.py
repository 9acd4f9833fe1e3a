"""Finding rules: closed rules, paths and rules with constants."""
