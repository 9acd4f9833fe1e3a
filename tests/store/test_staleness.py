import time

import polars as pl
import pytest

from kgsql import KgsqlError
from kgsql.store import stages

NEW_FACT = pl.DataFrame({"head": ["x"], "relation": ["spouse"], "tail": ["y"]})


@pytest.mark.parametrize(
    ("query", "stage"),
    [
        ("FROM likely", "infer"),
        ("FROM partners('a1')", "infer"),
        ("FROM query_table('evidence') WHERE false", "infer"),
        ("PIVOT likely ON relation USING count(*)", "infer"),
        ("FROM likely, glob('*.none')", "infer"),
        ("FROM similar_entities('a1')", "train"),
        ("FROM violations", "ground"),
        ("FROM derived_facts", "ground"),
        ("SELECT rule FROM rules", "mine"),
        ("SELECT head AS evidence, 'kgsql_store.evidence' FROM triples", None),
        ("WITH inferred_facts AS (FROM relations) FROM inferred_facts", None),
        ("DESCRIBE inferred_facts", None),
    ],
)
def test_a_query_warns_of_the_stage_that_it_really_reads(project, warnings, query, stage):
    project.sql(
        "CREATE VIEW likely AS FROM kgsql.inferred_facts WHERE probability > 0.5; "
        "CREATE MACRO partners(who) AS TABLE FROM kgsql.answers(who, 'spouse')",
        write=True,
    )
    warnings()
    project.sql(query)
    assert not warnings()
    project.load(NEW_FACT)
    warnings()
    project.sql(query)
    assert warnings() == (stages.STALE % stage if stage else "")


def test_copying_stale_results_warns_too(project, warnings, tmp_path):
    project.sql("CREATE VIEW likely AS FROM kgsql.inferred_facts", write=True)
    project.load(NEW_FACT)
    warnings()
    project.export("likely", tmp_path / "likely.csv")
    assert "`infer` are stale" in warnings()
    project.sql("CREATE TABLE kept AS FROM likely", write=True)
    assert "`infer` are stale" in warnings()


def test_an_export_needs_only_the_stages_that_it_reads(bench, warnings, tmp_path):
    bench.load(pl.concat([NEW_FACT, NEW_FACT.with_columns(tail=pl.lit("z"))]))
    bench.add_rules(":- spouse(X, A), spouse(X, B), A != B.")
    assert bench.export("SELECT head AS evidence FROM triples", tmp_path / "heads.csv") == 2
    with pytest.raises(KgsqlError, match="`kgsql ground`"):
        bench.export("violations", tmp_path / "violations.csv")
    warnings()
    assert bench.sql("FROM violations").is_empty()
    assert "`kgsql ground` has not run" in warnings()
    bench.ground()
    assert bench.export("violations", tmp_path / "violations.csv") == 1
    with pytest.raises(KgsqlError, match="`kgsql infer`"):
        bench.export("inferred_facts", tmp_path / "inferred.csv")


def test_a_stage_that_a_budget_cut_short_is_partial_until_run_finishes_it(project, warnings):
    with project.database.write() as store:
        settings = stages.load_settings(store).changed({"time_budget": 1e-9})
        detail = stages.detail_of(store, "train") | {"cut_short": True}
        stages.record(store, "train", settings, time.monotonic(), detail)
    assert project.status()["state"].to_list() == ["current", "current", "partial", "partial"]
    warnings()
    project.sql("FROM inferred_facts")
    assert "partial" in warnings()

    status = project.run()
    assert set(status["state"]) == {"current"}
    assert "epochs: 3" in status["results"][2]
    assert "time_budget=1e-09" in status["settings"][2]
