import dataclasses

import click
import pytest
from click.testing import CliRunner
from kgsql.cli.main import main

from kgsql import KgsqlError
from kgsql.settings import Settings
from kgsql.store import stages

NAMES = [setting.name for setting in dataclasses.fields(Settings)]


def stored(bench):
    with bench.database.read() as store:
        return stages.load_settings(store)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("joined", [False, True])
def test_auto_brings_each_default_back(monkeypatch, name, joined):
    passed = {}
    monkeypatch.setattr("kgsql.Workbench.run", lambda _, *sources, **given: passed.update(given))
    option = ["--" + name.replace("_", "-"), "auto"]
    result = CliRunner().invoke(main, ["run", *(["=".join(option)] if joined else option)])
    assert result.exit_code == 0, result.output
    assert passed.keys() == {name}
    assert dataclasses.replace(Settings(), **{name: object()}).changed(passed) == Settings()


def test_a_flag_does_not_swallow_the_source_after_it(monkeypatch):
    calls = []
    monkeypatch.setattr(
        "kgsql.Workbench.run", lambda _, *sources, **given: calls.append((sources, given))
    )
    CliRunner().invoke(main, ["run", "--constants", "facts.tsv", "--no-logic"])
    assert calls == [(("facts.tsv",), {"constants": True, "logic": False})]
    with pytest.raises(click.BadParameter):
        main(["run", "--dim", "many"], standalone_mode=False)


def test_the_papers_preset_overrides_what_is_stored_but_not_what_comes_with_it():
    earlier = Settings(model="transe", max_body=4, seed=3)
    assert earlier.changed({"preset": "paper"}) == Settings(preset="paper", seed=3)
    assert earlier.changed({"preset": "paper", "model": "mlp"}).model_name == "mlp"


def test_a_refused_run_stores_no_setting(project):
    before = stored(project)
    project.add_rules("knows(X, Y) :- spouse(X, Y).")
    with pytest.raises(KgsqlError, match="max-formulas"):
        project.run(min_support=3, max_formulas=1)
    assert stored(project) == before


def test_a_setting_is_stored_even_if_no_stage_has_to_run(project):
    assert "device=cpu" in project.run(device="cpu")["settings"][2]
    assert "device" not in project.run(device="auto")["settings"][2]


def test_a_target_that_is_gone_is_named_with_a_remedy(project, tmp_path):
    (tmp_path / "likes.tsv").write_text("a1\tlikes\tb2\n")
    project.load(tmp_path / "likes.tsv")
    project.mine(target="likes")
    project.sources_drop("likes.tsv")
    with pytest.raises(KgsqlError, match="--target auto"):
        project.run()
    project.mine(target="auto")
    assert stored(project).target == ()
