import json

import polars as pl
import pytest
from click.testing import CliRunner
from kgsql.cli.main import main

from kgsql import KgsqlError
from kgsql.fitting.schedule import REFRESH_EPOCHS

TRIPLE = ["head", "relation", "tail"]
INFERRED = "FROM inferred_facts ORDER BY head, relation, tail"


def frame(*triples):
    return pl.DataFrame(triples, dict.fromkeys(TRIPLE, pl.String), orient="row")


def cli(bench, *arguments):
    return CliRunner().invoke(main, [*arguments, "--db", str(bench.database.path)])


def test_most_hidden_facts_come_back_and_likely_facts_are_true(trained, families):
    known, hidden = families
    inferred = trained.sql(INFERRED)
    likely = inferred.filter(pl.col("probability") >= 0.5)
    right = len(likely.join(hidden, TRIPLE))
    assert right > 0.6 * len(hidden)
    # With some 130 facts held out, two standard errors of the calibration come to 0.25.
    assert -0.1 < right / len(likely) - likely["probability"].mean() < 0.25
    assert inferred.join(known, TRIPLE).is_empty()
    assert inferred.filter(
        (pl.col("head") == pl.col("tail")) | (pl.col("relation") == "locatedIn")
    ).is_empty()
    assert not inferred.select(TRIPLE).is_duplicated().any()


def test_score_predict_and_the_table_give_one_probability(trained):
    inferred = trained.sql(INFERRED)
    scored = trained.score(inferred.select(TRIPLE))
    assert scored["probability"].to_list() == pytest.approx(inferred["probability"], abs=1e-5)
    for end in ("head", "tail"):
        queries = inferred.select(TRIPLE).with_columns(pl.lit("?").alias(end)).unique()
        both = trained.predict(queries=queries, top=5).join(inferred, TRIPLE)
        assert len(both) > len(inferred) / 2
        assert both["probability"].to_list() == pytest.approx(both["probability_right"], abs=1e-5)


def test_score_keeps_the_order_and_names_each_status(copy, families):
    known = families[0].row(-1)
    (likely, *_), *_ = [copy.sql(f"SELECT head, relation, tail FROM ({INFERRED})").rows()]
    odd, rejected = ("Lyon", "marriedTo", "Peru"), ("Lima", "locatedIn", "Japan")
    copy.load(frame(rejected), false=True)
    asked = frame(odd, known, ("Nobody", "livesIn", "Lima"), likely, rejected, odd)
    scored = copy.score(asked)
    assert scored.select(TRIPLE).equals(asked)
    statuses = ["unlikely", "known", "unknown_name", "inferred", "false", "unlikely"]
    assert scored["status"].to_list() == statuses
    assert scored["probability"].gather([1, 2, 4]).to_list() == [1, None, 0]


def test_predict_never_gives_a_known_or_rejected_answer(copy, families):
    first = copy.predict("?", "livesIn", "Lima", top=1000)
    assert first.join(families[0], TRIPLE).is_empty()
    assert first["rank"].to_list() == list(range(1, len(first) + 1))
    copy.load(first.select(TRIPLE).head(1), false=True)
    assert first["head"][0] not in copy.predict("?", "livesIn", "Lima", top=1000)["head"]


def test_infer_warns_of_a_stale_model_and_leaves_out_a_rejected_fact(copy, warnings):
    rejected = copy.sql(INFERRED).select(TRIPLE).head(1)
    copy.load(rejected, false=True)
    assert copy.infer().join(rejected, TRIPLE).is_empty()
    assert "are stale" in warnings()


def test_predict_ranks_as_evaluate_does(copy, families):
    hidden = families[1]
    asked = pl.concat(hidden.with_columns(pl.lit("?").alias(end)) for end in ("head", "tail"))
    answers = copy.predict(queries=asked, top=1000)
    total = 0
    for query, fact in enumerate(2 * hidden.rows(), 1):
        rivals = set(hidden.rows()) - {fact}
        ranked = [row for row in answers.filter(query=query)[TRIPLE].rows() if row not in rivals]
        total += 1 / (ranked.index(fact) + 1) if fact in ranked else 0
    copy.load(hidden, split="test")
    (mrr,) = copy.evaluate().filter(split="test", scorer="joint", metric="mrr")["value"]
    assert mrr == pytest.approx(total / len(asked), abs=1e-3)
    assert mrr > 0.7


def test_a_test_split_changes_no_prediction_and_a_seed_repeats(trained, bench, families, quick):
    bench.database.resources = trained.database.resources
    bench.load(pl.concat([families[1], frame(("Aaa", "aaa", "Lima"))]), split="test")
    bench.run(families[0].reverse(), **quick)
    assert bench.sql(INFERRED).equals(trained.sql(INFERRED))


def test_training_writes_its_history(trained, quick):
    assert trained.sql("SELECT epoch FROM epochs ORDER BY 1")["epoch"].to_list() == [1, 2, 3, 4, 5]
    assert trained.sql("SELECT typeof(vector) FROM entity_embeddings LIMIT 1").item() == "FLOAT[32]"
    weights = trained.sql(
        "SELECT r.weight, w.weight AS last FROM rules AS r LEFT JOIN rule_weights AS w "
        "ON w.rule_id = r.rule_id AND step = 5 WHERE grounded"
    )
    assert len(weights) > 5
    assert weights["weight"].equals(weights["last"], check_names=False)


def test_top_keeps_each_questions_best_answers(copy):
    assert copy.infer(top=2, min_probability=1.0).group_by("relation").len()["len"].min() >= 2
    lives = copy.sql(
        "SELECT count(*) AS n FROM inferred_facts WHERE relation = 'livesIn' GROUP BY head"
    )
    assert set(lives["n"]) == {2}


def test_more_missing_facts_make_candidates_likelier(copy):
    before = copy.infer(missing=0.01, min_probability=0.03).filter(pl.col("probability") < 0.2)
    after = before.join(copy.infer(missing=0.02), TRIPLE)
    assert len(after) == len(before) > 0
    ratios = after["probability_right"] / after["probability"]
    assert ratios.median() == pytest.approx(2, rel=0.15)


def test_a_target_limits_what_is_mined_and_inferred(copy):
    copy.run(target="citizenOf")
    assert set(copy.sql(INFERRED)["relation"]) == {"citizenOf"}
    assert copy.rules()["rule"].str.starts_with("citizenOf(").all()


@pytest.mark.slow
def test_facts_that_were_trained_on_are_never_a_test(copy):
    copy.split(test=0.1)
    with pytest.raises(KgsqlError, match="now held out"):
        copy.evaluate()
    copy.refresh()
    assert copy.sql("SELECT max(epoch) FROM epochs WHERE run_id = 2").item() == 5


def test_refresh_goes_on_with_new_entities_and_without_removed_facts(copy, families, tmp_path):
    premise = copy.sql("SELECT unnest(premises[1]) FROM evidence").join(families[0], TRIPLE).head(1)
    newcomer = frame(("Newcomer", "bornIn", "Lima"), ("Newcomer", "worksFor", "Nowhere"))
    pl.concat([families[0].join(premise, TRIPLE, "anti"), newcomer]).write_csv(tmp_path / "new.csv")
    copy.load(tmp_path / "new.csv", name="facts.tsv", replace=True)
    assert cli(copy, "status", "--check").exit_code == 1
    copy.refresh()
    assert cli(copy, "status", "--check").exit_code == 0
    assert copy.sql("SELECT max(epoch) FROM epochs WHERE run_id = 2").item() == REFRESH_EPOCHS
    assert copy.predict("Newcomer", "citizenOf", "?")["tail"][0] == "Peru"
    cited = copy.sql("SELECT unnest(premises, recursive := true) FROM evidence")
    assert (
        cited.join(premise, TRIPLE).join(copy.sql("FROM derived_facts"), TRIPLE, "anti").is_empty()
    )
    assert copy.sql("SELECT count(*) FROM suspect_facts WHERE suspicion IS NULL").item() == 0


def test_refresh_forgets_removed_facts(copy, families, tmp_path):
    removed = families[0].filter(relation="worksFor").sample(8, seed=0)
    before = copy.score(removed)["embedding_score"]
    families[0].join(removed, TRIPLE, "anti").write_csv(tmp_path / "new.csv")
    copy.load(tmp_path / "new.csv", name="facts.tsv", replace=True)
    copy.refresh()
    # Merely leaving them out of two epochs lowers it by a tenth.
    assert copy.score(removed)["embedding_score"].mean() < 0.8 * before.mean()


def test_the_commands_print_rows(trained):
    rows = json.loads(cli(trained, "predict", "Lima", "locatedIn", "?", "--format", "json").stdout)
    assert list(rows[0]) == ["query", *TRIPLE, "rank", "score", "probability"]
    assert "valid (tuned on)" in cli(trained, "evaluate").stdout
    assert cli(trained, "status").stdout.count("current") == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "Lyonn", "locatedIn", "?"], "Did you mean 'Lyon'"),
        (["predict", "Lyon", "locatedIn", "France"], "needs one ?"),
        (["train", "--dim", "0"], "--dim is 0"),
        (["run", "--target", "citizen"], "Did you mean 'citizenOf'"),
        (["status", "--memory-limit", "3"], "such as 4GB"),
        (["score", "absent.tsv"], "No file is at absent.tsv"),
    ],
)
def test_a_mistake_gets_one_message(trained, arguments, message):
    result = cli(trained, *arguments)
    assert isinstance(result.exception, SystemExit)
    assert message in result.stderr


@pytest.mark.parametrize("command", [["infer"], ["evaluate"], ["predict", "a", "r", "?"]])
def test_a_stage_that_is_run_too_early_says_what_is_missing(bench, command):
    bench.load(frame(("a", "r", "b")))
    assert "needs the results of `kgsql train`" in cli(bench, *command).stderr
