"""The fixed point of certain rules against Nemo, each from loaded facts to written tables.

python benchmarks/closure.py ../shared/data/wn18rr

kgsql's time is that of `ground`, on a database file. Nemo's is that of reasoning and writing its
results as CSV. Its reasoning includes reading the facts, which is timed alone and taken off.
"""

import random
import statistics
import tempfile
import time
from pathlib import Path

import click
import nmo_python as nemo
import polars as pl
from harness import FOLDER, TRIPLE, read_split, show, workbench

from kgsql.logic.parser import parse_rule
from kgsql.logic.prefixes import OWL, RDF, RDFS

TYPE = f"{RDF}type"
HOME = "http://example.org/"


def university(people: int) -> pl.DataFrame:
    """A tree of 340 classes, and 60 properties with parents, inverses, domains and ranges."""
    chance = random.Random(0)
    rows = [(f"C{n}", f"{RDFS}subClassOf", f"C{(n - 1) // 4}") for n in range(1, 341)]
    for n in range(60):
        rows += [
            (f"p{n}", f"{RDFS}{end}", f"C{chance.randrange(85)}") for end in ("domain", "range")
        ]
        rows += [(f"p{n}", f"{RDFS}subPropertyOf", f"p{n // 4 - 1}")] * (n >= 4)
        rows += [(f"p{n}", f"{OWL}inverseOf", f"q{n}")] * (n % 3 == 0)
    rows += [("partOf", TYPE, f"{OWL}TransitiveProperty")]
    rows += [("knows", TYPE, f"{OWL}SymmetricProperty")]
    for n in range(1, people):
        rows += [
            (f"e{n}", TYPE, f"C{chance.randrange(85, 341)}"),
            (f"e{n}", f"p{chance.randrange(60)}", f"e{chance.randrange(people)}"),
            (f"e{n}", "knows", f"e{chance.randrange(people)}"),
            (f"e{n}", "partOf", f"e{n // 10}"),
        ]
    facts = pl.DataFrame(rows, TRIPLE, orient="row")
    return facts.select(pl.all().str.replace(r"^(\w+)$", HOME + "$1"))


def timed(work) -> tuple[float, float]:
    started, used = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - started, time.process_time() - used


def by_nemo(facts: pl.DataFrame, rules: list[str]) -> tuple[float, float, int]:
    """Each relation and each class is a predicate of its own, which suits Nemo best."""
    numbers: dict[str, int] = {}

    def predicate(name: str) -> str:
        return f"r{numbers.setdefault(name, len(numbers))}"

    def atoms(each) -> str:
        return ", ".join(
            f"{predicate(atom.tail.name)}(?{atom.head.name})"
            if atom.relation == TYPE
            else f"{predicate(atom.relation)}(?{atom.head.name}, ?{atom.tail.name})"
            for atom in each
        )

    program = "".join(
        f"{atoms(rule.conclusions)} :- {atoms(rule.premises)} .\n"
        for rule in map(parse_rule, rules)
    )
    is_type = pl.col("relation") == TYPE
    named = facts.with_columns(name=pl.when(is_type).then("tail").otherwise("relation"))
    with tempfile.TemporaryDirectory() as folder:
        imports = reading = ""
        for (name, relation), rows in named.group_by("name", "relation"):
            path, ends = Path(folder, predicate(name)), ["head", "tail"][: 2 - (relation == TYPE)]
            rows.select(ends).write_csv(path, include_header=False)
            types = ", ".join(["string"] * len(ends))
            imports += f'@import {path.name} :- csv{{resource="{path}", format=({types})}} .\n'
            reading += f"any(1) :- {path.name}({', '.join(['_'] * len(ends))}) .\n"
        read = timed(nemo.NemoEngine(nemo.load_string(f"{imports}{reading}@output any .")).reason)
        outputs = list(map(predicate, numbers))
        program += "".join(f"@export {name} :- csv{{}} .\n" for name in outputs)
        engine = nemo.NemoEngine(nemo.load_string(imports + program))
        results = nemo.NemoOutputManager(f"{folder}/out", overwrite=True)

        def work() -> None:
            engine.reason()
            for name in outputs:
                engine.write_result(name, results)

        whole = timed(work)
        rows = sum(path.read_bytes().count(b"\n") for path in Path(folder).glob("out/*"))
    return whole[0] - read[0], whole[1] - read[1], rows - len(facts)


def compare(case: str, facts: pl.DataFrame, rules: str, repeats: int) -> dict:
    ours, theirs = [], []
    for _ in range(repeats):
        with workbench() as bench:
            bench.load(facts)
            if rules:
                bench.add_rules(rules)
            ours.append(timed(bench.ground))
            derived = bench.sql("SELECT count(*) FROM derived_facts").item()
            known = bench.sql("SELECT head, relation, tail FROM triples WHERE split = 'train'")
            *times, by_peer = by_nemo(known, bench.rules()["rule"].to_list())
            theirs.append(times)
    (wall, cpu), (peer_wall, peer_cpu) = (
        map(statistics.median, zip(*each, strict=True)) for each in (ours, theirs)
    )
    return {
        "case": case, "derived": derived, "nemo_derived": by_peer, "seconds": wall, "cpu": cpu,
        "nemo_seconds": peer_wall, "nemo_cpu": peer_cpu, "times_as_fast": peer_wall / wall,
    }  # fmt: skip


@click.command()
@click.argument("wn18rr", type=FOLDER)
@click.option("--people", default=230_000, help="The size of the generated ontology's world.")
def main(wn18rr: Path, people: int) -> None:
    hypernyms = read_split(wn18rr, "train").filter(relation="_hypernym")
    transitive = "certain :: _hypernym(X, Z) :- _hypernym(X, Y), _hypernym(Y, Z)."
    show([compare("hypernyms", hypernyms, transitive, repeats=5)])
    if people:
        show([compare("ontology", university(people), "", repeats=1)])


if __name__ == "__main__":
    main()
