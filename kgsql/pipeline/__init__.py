"""The stages, each run against a database and recorded there."""
