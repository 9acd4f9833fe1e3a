import json
import re
import subprocess
import sys
from html import unescape
from html.parser import HTMLParser
from urllib.parse import urlencode

import polars as pl
import pytest

from kgsql import KgsqlError, Workbench
from kgsql.review.server.app import create_app

TRIPLE = ["head", "relation", "tail"]
BEST = "FROM inferred_facts ORDER BY probability DESC, head, relation, tail"
TOKEN = {"Authorization": "Bearer secret"}


class Cards(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.facts, self.tags, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.facts += [tuple(json.loads(value)) for name, value in attrs if name == "data-fact"]

    def handle_data(self, data):
        self.text += data


class Page:
    def __init__(self, bench):
        self.client = create_app(bench.database, "secret").test_client()

    def get(self, path, **query):
        response = self.client.get(f"/api/{path}", query_string=query, headers=TOKEN)
        assert response.status_code == 200, response.text
        return response.json

    def post(self, path, status=200, **body):
        response = self.client.post(f"/api/{path}", json=body, headers=TOKEN)
        assert response.status_code == status, response.text
        return response.json

    def cards(self, queue, **query):
        html = self.get(f"queues/{queue}", **query)["html"]
        claims = [json.loads(unescape(claim)) for claim in re.findall("data-card='(.*?)'", html)]
        return Cards(html + "".join(self.post("details", cards=claims)["html"]))


@pytest.fixture
def page(editable):
    return Page(editable)


def facts(bench, query):
    return bench.sql(query).select(TRIPLE).rows()


def standing(bench):
    rows = bench.sql("FROM decisions WHERE status = 'standing'")
    return dict(zip(rows.select(TRIPLE).rows(), rows["decision"], strict=True))


@pytest.mark.parametrize(
    ("chosen", "where"),
    [
        ({}, "true"),
        ({"relation": "parentOf", "least": 30}, "relation = 'parentOf' AND probability >= 0.3"),
        ({"entity": "MULLER", "most": 95}, "'Müller' IN (head, tail) AND probability <= 0.95"),
        ({"entity": "o\u2019brien"}, "'O''Brien' IN (head, tail)"),
        ({"entity": "of <b>dukes"}, "'Nantes' IN (head, tail)"),
    ],
)
def test_a_filtered_queue_is_what_sql_selects(finished, chosen, where):
    page, selected = Page(finished), f"FROM ({BEST}) WHERE {where} ORDER BY probability DESC"
    stated = {row[:3]: row[3] for row in finished.sql(selected).rows()}
    assert page.get("queues/teaching", **chosen)["count"] == len(stated) > 0
    shown = page.cards("inferred", **chosen).facts
    shown += Cards(page.post(f"queues/inferred?{urlencode(chosen)}", shown=shown)["html"]).facts
    assert [stated[fact] for fact in shown] == list(stated.values())[:20]
    assert set(page.cards("teaching", **chosen).facts) <= set(stated)


def test_a_fact_that_was_loaded_since_is_in_no_queue_of_inferred_facts(page, editable, tmp_path):
    first = page.cards("inferred").facts[0]
    pl.DataFrame([first], TRIPLE, orient="row").write_parquet(tmp_path / "new.parquet")
    editable.load(tmp_path / "new.parquet")
    assert first not in page.cards("inferred").facts


def test_a_card_has_its_reasons_and_what_is_known_and_names_stay_text(finished, awkward):
    cards = Page(finished).cards("inferred", entity="<script>")
    assert f"Known of {awkward['Kenya']}" in cards.text
    assert "Because" in cards.text
    assert "Nairobi is located in …" in " ".join(cards.text.split())
    assert not cards.tags & {"script", "img"}


def test_only_queues_with_something_behind_them_are_shown(page, editable):
    names = [queue["name"] for queue in page.get("queues")["queues"]]
    assert names == ["teaching", "inferred", "suspects", "violations", "decided"]
    editable.drop_rules(*editable.sql("FROM rules WHERE origin = 'user'")["rule_id"])
    assert "violations" not in [queue["name"] for queue in page.get("queues")["queues"]]


def test_rejecting_one_fact_of_a_violation_empties_its_queue(page):
    cards = page.cards("violations")
    assert {fact[:2] for fact in cards.facts} == {("Lyon", "locatedIn")}
    assert len(cards.facts) == 2
    assert "It cannot be that" in cards.text
    page.post("decisions", fact=cards.facts[0], accept=False)
    assert page.get("queues/violations")["count"] == 0


def test_a_correction_is_one_decision_and_one_undo(page, editable):
    wrong, right = ("Lyon", "locatedIn", "[red]"), ("Lyon", "locatedIn", "O'Brien")
    offered = page.post("tails", fact=wrong, text="o'b")
    assert [(tail["name"], "new" in tail) for tail in offered["tails"]] == [
        ("O'Brien", False),
        ("o'b", True),
    ]
    page.post("decisions", 422, fact=wrong, accept=False, correction="Atlantis")
    for _ in range(2):  # The answer to the first was lost.
        page.post("decisions", fact=wrong, accept=False, correction="O'Brien", request="1")
    assert standing(editable) == {wrong: "rejected", right: "accepted"}
    page.post("undo", of="1")
    assert standing(editable) == {}
    page.post("decisions", fact=wrong, accept=False, correction="Atlantis", new=True)
    assert ("Lyon", "locatedIn", "Atlantis") in facts(editable, "FROM triples WHERE truth = 1")


def test_a_whole_list_is_decided_only_as_it_was_counted(page, editable):
    chosen = {"relation": "parentOf", "least": "10"}
    seen = page.get("queues/inferred", **chosen)["checksum"]
    first, *others = facts(
        editable, f"FROM ({BEST}) WHERE relation = 'parentOf' AND probability >= 0.1"
    )
    editable.reject(*first)
    refused = page.post("queues/inferred/decisions", 409, accept=True, checksum=seen, **chosen)
    assert f"now holds {len(others)} facts" in refused["error"]
    seen = page.get("queues/inferred", **chosen)["checksum"]
    page.post("queues/inferred/decisions", accept=True, checksum=seen, **chosen)
    assert standing(editable) == dict.fromkeys(others, "accepted") | {first: "rejected"}


def test_the_second_of_two_reviewers_is_told_and_both_are_kept(page, editable):
    fact = page.cards("inferred").facts[0]
    assert page.post("decisions", fact=fact, accept=True, by="Ann")["overruled"] is None
    assert page.post("decisions", fact=fact, accept=False, by="Bob")["overruled"] == "Ann"
    assert "Rejected by Bob" in page.cards("decided").text
    assert editable.sql("FROM decisions ORDER BY batch")["reviewer"].to_list() == ["Ann", "Bob"]


def test_decisions_are_set_beside_the_stated_probabilities(page, editable):
    expected = editable.reject(query=f"{BEST} LIMIT 12")["probability"].sum()
    progress = page.get("progress")
    text = " ".join(Cards(progress["html"]).text.split())
    assert f"Of 12 inferred facts, kgsql expected {round(expected)} to be true, and 0 were" in text
    assert "too sure" in text
    assert progress["stale"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"Authorization": "Bearer secreT"}, 401),
        ({"Cookie": "token=secret"}, 401),
        (TOKEN | {"Origin": "http://other.example"}, 403),
        (TOKEN | {"Origin": "http://localhost:1234"}, 403),
        (TOKEN | {"Origin": "null"}, 403),
        (TOKEN | {"Sec-Fetch-Site": "same-site"}, 403),
        (TOKEN | {"Host": "other.example", "Origin": "http://other.example"}, 403),
    ],
)
def test_a_stranger_reads_and_changes_nothing_by_any_route(finished, headers, status):
    app, before = create_app(finished.database, "secret"), finished.database.version()
    body = {"fact": ["Lyon", "locatedIn", "[red]"], "accept": False}
    for route in app.url_map.iter_rules():
        for method in route.methods:
            path = route.rule.replace("<name>", "inferred")
            response = app.test_client().open(path, method=method, json=body, headers=headers)
            assert response.status_code == status
            assert "duckdb" not in response.text
            assert "Access-Control-Allow-Origin" not in response.headers
    assert finished.database.version() == before


@pytest.mark.parametrize(
    "body",
    [
        {"fact": "Lyon", "accept": True},
        {"fact": ["Lyon", "locatedIn", "Lima"], "accept": "no"},
        {"fact": ["Lyon\0", "locatedIn", "\ud800"], "accept": True},
        {"fact": ["Lyon", "locatedIn", None], "accept": True},
        {"fact": ["Lyon", "locatedIn", "Lima"], "accept": True, "by": "a\nb"},
    ],
)
def test_a_malformed_decision_is_refused_with_its_cause(page, editable, body):
    response = page.client.post("/api/decisions", json=body, headers=TOKEN)
    assert response.status_code in (400, 422)
    assert response.json["error"]
    assert standing(editable) == {}


def test_a_file_that_is_held_gives_an_answer_that_says_to_ask_again(page, editable, monkeypatch):
    monkeypatch.setattr("kgsql.review.server.turns.SECONDS_TO_WRITE", 0)
    hold = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    command = [sys.executable, "-c", hold, editable.database.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        page.post("decisions", 503, fact=["Lyon", "locatedIn", "[red]"], accept=False)
        holder.communicate(b"\n")
    page.post("decisions", fact=["Lyon", "locatedIn", "[red]"], accept=False)


def test_serving_needs_a_file():
    with pytest.raises(KgsqlError, match="needs a file"):
        Workbench(":memory:").serve()


def test_the_teaching_queue_spreads_over_the_kinds_and_leaves_a_settled_one(page, editable):
    """Half the facts are made near certain, and the rest a toss-up."""
    made_up = "UPDATE kgsql_store.inferred_facts SET probability = if(rowid % 2 = 0, 0.999, 0.4)"
    editable.sql(made_up, write=True)
    stated = {row[:3]: row[3] for row in editable.sql(BEST).rows()}
    first = page.cards("teaching").facts
    assert sum(stated[fact] == 0.4 for fact in first) >= 6
    assert len({fact[1] for fact in first}) >= 4
    editable.reject(query=f"FROM ({BEST}) WHERE probability = 0.4 LIMIT 30")
    assert sum(stated[fact] == 0.4 for fact in page.cards("teaching").facts) <= 2


def test_accepting_a_duplicate_joins_the_two_until_it_is_undone(page, editable):
    editable.sql(
        "INSERT INTO kgsql_store.duplicates SELECT min(id), max(id), 0.9, ['Poland'] "
        "FROM kgsql_store.entities WHERE name IN ('Gdansk', 'Lublin')",
        write=True,
    )
    cards, rules = page.cards("duplicates"), editable.rules().height
    assert "Gdansk is same as Lublin" in " ".join(cards.text.split())
    assert "Known of Lublin" in cards.text
    seen = page.get("queues/duplicates")["checksum"]
    page.post("queues/duplicates/decisions", accept=True, checksum=seen, request="1")
    assert standing(editable) == {cards.facts[0]: "accepted"}
    assert page.get("queues/duplicates")["count"] == 0
    assert editable.sql("FROM rules WHERE origin = 'ontology'").height
    page.post("undo", of="1")
    assert (page.cards("duplicates").facts, editable.rules().height) == (cards.facts, rules)
