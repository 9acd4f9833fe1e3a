import re
from html.parser import HTMLParser

import polars as pl
import pytest

from kgsql import KgsqlError
from kgsql.review.pages import percent


@pytest.fixture(scope="module")
def page(finished, tmp_path_factory):
    return finished.report(tmp_path_factory.mktemp("report") / "report.html")


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.addresses += [value for name, value in attrs if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_self_contained_and_names_stay_text(page, awkward):
    parsed = Parsed(page.read_text())
    assert all(address.startswith("#") for address in parsed.addresses)
    assert [parsed.tags.count(tag) for tag in ("script", "img", "figure")] == [1, 0, 5]
    assert [name for name in awkward.values() if name not in parsed.text] == []
    assert "<b>Dukes</b>" not in page.read_text()
    assert "City of <b>Dukes</b>" in parsed.text
    assert "stale" not in parsed.text


def test_stale_results_are_marked(editable, tmp_path):
    editable.load(query="SELECT head, relation, tail FROM kgsql.inferred_facts LIMIT 1")
    assert "These results are stale" in editable.report(tmp_path / "r.html", top=1).read_text()


def test_held_out_facts_are_measured_first(editable, tmp_path):
    held_out = editable.sql("SELECT head, relation, tail FROM inferred_facts ORDER BY ALL LIMIT 5")
    editable.load(held_out, split="test")
    text = editable.report(tmp_path / "r.html", top=1).read_text()
    mrr = editable.sql("FROM metrics").filter(
        pl.col("relation").is_null(), split="test", scorer="joint", metric="mrr"
    )["value"]
    assert f'<td>test</td><td>joint</td><td class="number">{mrr.item():.3f}<' in text


def test_facts_held_out_after_training_give_a_warning_and_no_figure(editable, tmp_path, warnings):
    editable.split(0.2)
    assert "<td>test</td>" not in editable.report(tmp_path / "r.html", top=1).read_text()
    assert "now held out" in warnings()


def test_a_graph_too_small_to_measure_has_a_report(family, tmp_path):
    text = Parsed(family.report(tmp_path / "r.html").read_text()).text
    assert "Accuracy is not measured" in text
    assert "elder(X) :- grandparent(X, Y)." in text
    assert "%* likely" in text
    assert "Nothing has measured how often kgsql is right" in text


def test_the_report_never_overwrites_the_database(editable):
    with pytest.raises(KgsqlError, match=r"ends in \.html"):
        editable.report(editable.database.path)


def test_every_rule_that_a_reason_cites_is_listed(editable, tmp_path, monkeypatch):
    monkeypatch.setattr("kgsql.review.report.RULES_LISTED", 3)
    text = editable.report(tmp_path / "r.html").read_text()
    cited, listed = (set(re.findall(rf'{key}rule-(\d+)"', text)) for key in ('href="#', ' id="'))
    assert len(cited) > 3
    assert cited <= listed
    moved = editable.sql("SELECT rule_id FROM rule_weights GROUP BY 1 HAVING count(*) > 1")
    assert text.count("<polyline") == moved.height > 8


def test_the_quality_is_said_in_words(page, finished):
    first = finished.evaluate().filter(split="valid", scorer="joint", metric="hits@1")["value"]
    text = Parsed(page.read_text()).text
    assert f"Its first answer was right {first.item():.0%} of the time" in text
    assert "estimated share true" in text
    assert "Mean reciprocal rank" in text


def test_a_list_that_is_cut_short_says_where_it_ends(finished, tmp_path):
    text = Parsed(finished.report(tmp_path / "r.html", top=1).read_text()).text
    worst = finished.sql("SELECT suspicion FROM suspect_facts WHERE suspicion >= 0.5")["suspicion"]
    assert len(worst) > 1
    assert f"the first 1, down to a suspicion of {percent(worst.max())}." in text


def test_violations_are_counted_only_where_there_is_a_constraint(page, editable, tmp_path):
    assert "<dt>violations</dt><dd>1</dd>" in page.read_text()
    editable.drop_rules(
        *editable.sql("FROM rules WHERE rule LIKE '%:- %' AND origin = 'user'")["rule_id"]
    )
    assert "<dt>violations" not in editable.report(tmp_path / "r.html", top=1).read_text()
