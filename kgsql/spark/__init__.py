"""Mining and grounding on Spark, for facts that one machine cannot hold.

The rules stay in the DuckDB file. The facts stay on Spark, which runs the same SQL, translated.
"""

ENGINES = ("duckdb", "spark")
FETCHED_SOURCE = "spark"  # What `fetch` calls the facts that it loads.
