"""The joint step's solution, and what it assumed of each relation, to and from the store."""

import numpy as np
import polars as pl

from kgsql.graph.directions import BACKWARD, FORWARD, direct, is_backward, relation_of
from kgsql.graph.graph import Graph
from kgsql.graph.vocabulary import ROWS, TRIPLE
from kgsql.scoring.beliefs import BELIEFS, Beliefs
from kgsql.scoring.cells import filled_answers, with_filled
from kgsql.scoring.joint import MOVES, Solution
from kgsql.scoring.logic import Logic
from kgsql.settings import BACKWARD_MARK
from kgsql.store.database import Store, read_sql


def labels_sql(new_reviews: bool) -> str:
    """What was believed of each reviewed triple before its review, and whether it is `true`."""
    return read_sql("scoring/review_labels").format(new_reviews=new_reviews)


def write_solution(store: Store, graph: Graph, solution: Solution) -> None:
    reviewed = store.frame(labels_sql(True)).drop("true")
    store.clear("reviewed_beliefs", "beliefs", "moves")
    store.insert("reviewed_beliefs", reviewed)
    store.insert("beliefs", graph.vocabulary.to_ids(solution.triples).sort(TRIPLE))
    store.insert("moves", moves_by_id(graph, solution.moves))


def moves_by_id(graph: Graph, moves: pl.DataFrame) -> pl.DataFrame:
    """Each with its `position`, and with its `facts` as a list of structs."""
    moves = moves.with_row_index("position")
    keys = moves.select("position", "facts").explode("facts").drop_nulls()
    facts = graph.vocabulary.to_ids(graph.triples_of(keys["facts"].to_numpy()))
    lists = keys.with_columns(facts=facts.to_struct()).group_by("position").agg("facts")
    listed = moves.drop("facts").join(lists, "position", "left")
    return graph.vocabulary.to_ids(listed).sort(*TRIPLE, "position")


def read_solution(store: Store, graph: Graph) -> Solution:
    """Without its moves, which `explain` reads for itself."""
    triples = graph.vocabulary.select(store, "FROM kgsql_store.beliefs")
    triples = triples.select(BELIEFS.names()).cast(BELIEFS)
    return Solution(with_filled(triples, filled_answers(store, graph.vocabulary)), MOVES.to_frame())


def write_inferred(
    store: Store, graph: Graph, inferred: pl.DataFrame, moves: pl.DataFrame
) -> pl.DataFrame:
    """A rule that has raised a fact is its best, and no held-out facts back that. Returns ids."""
    raised = moves.filter(pl.col("cause").is_in(["rule", "copy", "certain"])).unique(
        ROWS, keep="first"
    )
    cited = pl.col("rule_ids").arr.first().replace(0, None)
    rows = inferred.join(raised.select(*ROWS, "cause", "rule_id"), ROWS, "left").with_columns(
        calibrated=pl.col("cause").is_null() & pl.col("calibrated"),
        best_rule_id=pl.coalesce("rule_id", cited),
    )
    # A rule may derive what a source states, but as an axiom, which is no fact to learn from.
    axioms = store.frame("SELECT head, relation, tail FROM kgsql_store.axioms")
    rows = graph.vocabulary.to_ids(rows).join(axioms, TRIPLE, "anti").sort(TRIPLE)
    columns = ("probability", "calibrated", "embedding_score", "rule_score", "best_rule_id")
    store.clear("inferred_facts")
    store.insert("inferred_facts", rows.select(*TRIPLE, *columns))
    return rows


def write_relations(store: Store, beliefs: Beliefs, logic: Logic) -> None:
    regularities, vocabulary = beliefs.extractor.context.regularities, beliefs.graph.vocabulary
    names = vocabulary.relation_names(store)

    def kinds(backward: bool) -> pl.Series:
        company = (regularities.usual_company(direct(r, backward)) for r in range(len(names)))
        lists = [
            [BACKWARD_MARK * is_backward(d) + names[relation_of(d)] for d in c.tolist()]
            for c in company
        ]
        return pl.Series(lists, dtype=pl.List(pl.String))

    rooms = np.min([limits.sizes for limits in logic.rooms], 0)
    sizes = pl.Series(rooms).replace(np.inf, None).cast(pl.Int32)
    relations = {
        "relation": vocabulary.relations,
        "room": sizes[FORWARD],
        "inverse_room": sizes[BACKWARD],
        "loops": regularities.against_loops == 0,
        "head_kind": kinds(False),
        "tail_kind": kinds(True),
        "missing": beliefs.missing.shares.round(4),
        "missing_basis": beliefs.missing.bases,
    }
    store.clear("assumptions")
    store.insert("assumptions", pl.DataFrame(relations))
