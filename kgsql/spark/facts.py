"""From a Spark table of names to the tables of ids that the compiler's SQL reads."""

from pyspark.sql import DataFrame, functions

from kgsql.errors import KgsqlError
from kgsql.graph.vocabulary import TRIPLE
from kgsql.progress import log
from kgsql.spark.engine import SparkEngine
from kgsql.store.database import Store, read_sql
from kgsql.store.ids import intern_relations

NAMES = [f"nullif(CAST({column} AS STRING), '') AS {column}" for column in TRIPLE]


def read_facts(engine: SparkEngine, store: Store, table: str) -> str:
    """Define `known` and `known_false`, and return a digest of the facts.

    Only counts and the names of the relations reach the driver.
    """
    engine.define("stated", _stated(engine, table))
    relations = engine.frame(read_sql("spark/relations"))
    if relations["bad_truths"].sum():
        raise KgsqlError(
            f"{table}: the truth of {relations['bad_truths'].sum():,} rows is not a number from "
            "0 to 1. Mend the column, or leave it out."
        )
    if not relations["usable"].sum():
        raise KgsqlError(f"{table} holds no fact. Name a table of triples with --table.")
    if skipped := relations["stated"].sum() - relations["usable"].sum():  # type: ignore[operator]
        log.warning("%s: skipped %s rows with an empty cell.", table, f"{skipped:,}")
    with store.using(kgsql_names=relations.filter(relations["usable"] > 0)):
        intern_relations(store, "FROM kgsql_names")
    engine.define("relations", engine.distributed(store.frame("FROM kgsql_store.relations")))
    engine.keep("named_facts", engine.query(read_sql("spark/facts")))
    _number_entities(engine, store)
    lot = "CAST(conv(left(md5(name), 7), 16, 10) AS INTEGER) AS lot"  # As in DuckDB's view.
    engine.define("lots", engine.query("SELECT * FROM kgsql_store.entities").selectExpr("id", lot))
    facts = """
        SELECT heads.id AS head, relations.id AS relation, coalesce(tails.id, 0) AS tail, truth
        FROM kgsql_store.named_facts AS fact
        JOIN kgsql_store.relations AS relations ON relations.name = fact.relation
        JOIN kgsql_store.entities AS heads ON heads.name = fact.head
        LEFT JOIN kgsql_store.entities AS tails ON tails.name = fact.tail
    """
    engine.keep("facts", engine.query(facts).sortWithinPartitions("relation"))
    for name, test in (("known", "> 0"), ("premise_facts", "> 0"), ("known_false", "= 0")):
        engine.define(name, engine.query(f"SELECT * FROM kgsql_store.facts WHERE truth {test}"))
    engine.define("compared_values", engine.session.sql(read_sql("spark/compared_values")))
    digest = functions.bit_xor(functions.xxhash64(*TRIPLE, "truth"))
    return str(engine.query("SELECT * FROM kgsql_store.named_facts").select(digest).head()[0])


def triples_table(engine: SparkEngine, table: str) -> DataFrame:
    reader = engine.session.read
    rows = reader.parquet(table) if "/" in table else reader.table(table)
    if not {column.lower() for column in rows.columns}.issuperset(TRIPLE):
        raise KgsqlError(
            f"{table} has the columns {', '.join(rows.columns)}, but needs head, relation and "
            "tail. Make a view that names them so."
        )
    return rows


def _stated(engine: SparkEngine, table: str) -> DataFrame:
    rows = triples_table(engine, table)
    columns = {column.lower() for column in rows.columns}
    if "split" in columns:
        rows = rows.where("split = 'train'")
    truth = "try_cast(coalesce(CAST(truth AS STRING), '1') AS FLOAT)"
    return rows.selectExpr(
        *NAMES,
        f"{truth if 'truth' in columns else 'CAST(1 AS FLOAT)'} AS truth",
    )


def _number_entities(engine: SparkEngine, store: Store) -> None:
    """The rules' constants keep their ids. The others follow, in the order of the alphabet."""
    constants = store.frame(
        "SELECT id, name FROM kgsql_store.entities "
        "WHERE id IN (SELECT unnest(constants) FROM kgsql_store.rules)"
    )
    with engine.using(kgsql_constants=constants):
        names = engine.query(
            """
            SELECT head AS name FROM kgsql_store.named_facts
            UNION SELECT tail FROM kgsql_store.named_facts WHERE tail IS NOT NULL
            EXCEPT SELECT name FROM kgsql_constants
            """
        )
        place = functions.monotonically_increasing_id()
        engine.keep("sorted_names", names.orderBy("name").withColumn("place", place))
        engine.keep("entities", engine.query(read_sql("spark/entities")))
