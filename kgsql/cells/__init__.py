"""`fill` and `check` over the store: finding the column, reading what it needs, and publishing."""
