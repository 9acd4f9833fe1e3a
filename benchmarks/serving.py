"""How long the review page's requests take, against the real server, with many inferred facts.

    python benchmarks/serving.py --inferred 1000000

The results are made up and not inferred: a generated graph gets random conclusions of its rules,
each with a probability and two instances as evidence.
"""

import json
import re
import statistics
import subprocess
import time
from html import unescape
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import click
from harness import TRIPLE, program, show, workbench

from kgsql import Workbench
from kgsql.store import stages

REPEATS = 15
GRAPH = """
SELECT 'Entity ' || hash(n, 1) % {entities} AS head, 'relation' || n % 20 AS relation,
    'Entity ' || floor({entities} * pow(hash(n, 2) / 2 ** 64, 3))::BIGINT AS tail
FROM range({facts}) AS numbers(n)
"""
RESULTS = """
CREATE TEMP TABLE named AS
SELECT row_number() OVER () - 1 AS number, struct_pack(head, relation, tail) AS fact
FROM kgsql.triples;

INSERT INTO kgsql_store.inferred_facts BY NAME
SELECT head, relation, tail, hash(head, tail) / 2 ** 64 AS probability, true AS calibrated,
    (SELECT min(rule_id) FROM kgsql_store.rules) AS best_rule_id
FROM (
    SELECT DISTINCT 1 + hash(n, 3) % {entities} AS head, n % 20 AS relation,
        1 + floor({entities} * pow(hash(n, 4) / 2 ** 64, 3))::BIGINT AS tail
    FROM range({facts}) AS numbers(n)
)
WHERE greatest(head, tail) <= (SELECT max(id) FROM kgsql_store.entities)
ORDER BY head, relation, tail;

INSERT INTO kgsql_store.evidence BY NAME
SELECT f.head, f.relation, f.tail, rule.rule_id, [a.fact, b.fact] AS premises
FROM (
    SELECT *, (hash(head, tail) % {facts})::BIGINT // 2 AS premise FROM kgsql_store.inferred_facts
) AS f
JOIN named AS a ON a.number = f.premise
JOIN named AS b ON b.number = f.premise + 1
CROSS JOIN kgsql_store.rules AS rule
ORDER BY f.head, f.relation, f.tail;

INSERT INTO kgsql_store.suspicions BY NAME
SELECT head, relation, tail, pow(hash(head, tail) / 2 ** 64, 20) AS suspicion,
    head AS suggested_tail
FROM kgsql_store.facts ORDER BY head, relation, tail;
"""


def fill(bench: Workbench, inferred: int) -> None:
    sizes = {"facts": inferred, "entities": inferred // 10}
    with bench.database.open(read_only=False, create=True) as store:
        graph = store.arrow(GRAPH.format(**sizes))
    bench.load(graph, name="generated")
    bench.add_rules("""
        relation0(X, Y) :- relation1(X, A), relation2(Y, A), relation3(Y, X).
        relation4(X, Y) :- relation5(X, A), relation6(Y, A), relation7(Y, X).
    """)
    bench.ground()
    with bench.database.write() as store:
        store.run(RESULTS.format(**sizes))
        stages.record(store, "infer", stages.load_settings(store), time.monotonic(), {"made": "up"})


class Client:
    def __init__(self, address: str) -> None:
        parts = urlsplit(address.strip())
        self.root, (token,) = f"http://{parts.netloc}/api/", parse_qs(parts.query)["token"]
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def call(self, path: str, body: dict | None = None) -> dict:
        data = None if body is None else json.dumps(body).encode()
        with build_opener(ProxyHandler({})).open(
            Request(self.root + path, data, self.headers)
        ) as r:
            return json.load(r)


def timed(client: Client, name: str, calls: list[tuple]) -> dict:
    times = []
    for call in calls:
        started = time.perf_counter()
        answer = client.call(*call)
        times.append(1000 * (time.perf_counter() - started))
    return {
        "request": name,
        "in the list": answer.get("count"),
        "median ms": round(statistics.median(times)),
        "slowest ms": round(max(times)),
    }


@click.command()
@click.option("--inferred", default=1_000_000, show_default=True)
@click.option("--keep", type=click.Path(path_type=Path), help="Keep the database in this file.")
def main(inferred: int, keep: Path | None) -> None:
    with workbench(keep) as bench:
        fill(bench, inferred)
        facts = bench.sql(f"FROM inferred_facts USING SAMPLE {REPEATS}").select(TRIPLE).rows()
        command = program(bench, "serve", "--port", 0)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                client = Client(server.stdout.readline())
                client.call("queues/inferred")  # The first request compiles the templates.
                show(measure(client, facts))
            finally:
                server.terminate()


def measure(client: Client, facts: list[tuple]) -> list[dict]:
    filters = [{"relation": "relation7", "least": 50, "most": 90}, {"entity": "ity 123"}, {}]
    rows = [
        timed(client, f"{queue} {urlencode(f)}", [(f"queues/{queue}?{urlencode(f)}",)] * REPEATS)
        for queue in ("inferred", "teaching", "suspects")
        for f in filters
    ]
    for queue in ("inferred", "suspects"):
        html = client.call(f"queues/{queue}")["html"]
        cards = [json.loads(unescape(card)) for card in re.findall("data-card='(.*?)'", html)]
        calls = [("details", {"cards": [card]}) for card in cards]
        rows.append(timed(client, f"{queue}: the reasons of the chosen card", calls))
        calls = [("details", {"cards": cards})] * REPEATS
        rows.append(timed(client, f"{queue}: those of a page, fetched ahead", calls))
    decisions = [{"fact": fact, "accept": True, "request": str(n)} for n, fact in enumerate(facts)]
    rows.append(timed(client, "a decision", [("decisions", body) for body in decisions]))
    rows.append(timed(client, "an undo", [("undo", {"of": body["request"]}) for body in decisions]))
    return rows


if __name__ == "__main__":
    main()
