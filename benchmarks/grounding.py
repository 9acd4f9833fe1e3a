"""Time grounding beside clingo, and check that both find the same formulas and facts.

python benchmarks/grounding.py GRAPH/train.tsv FILE.rules      (needs `pip install clingo`)

kgsql's time covers opening the file, writing both tables and closing it; `open` is the same on a
connection that stays open. clingo's covers only its semi-naive rounds, on its one thread, with the
facts already loaded and every name an integer.
"""

import logging
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import product
from pathlib import Path

import click
import clingo
import duckdb

from kgsql import Workbench
from kgsql.logic.parser import parse_rule
from kgsql.logic.tree import Atom, Rule, Term, Variable

Counts = list[tuple[int, int, int]]  # round, formulas, derived facts


def timed(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def run_kgsql(db: Path, rounds: int, opened: bool) -> tuple[tuple[float, float], Counts]:
    copy = shutil.copy(db, db.with_name("copy.duckdb"))
    counts: Counts = []
    with duckdb.connect(copy) if opened else nullcontext(copy) as target:
        bench = Workbench(target)
        return timed(lambda: counts.extend(bench.ground(rounds=rounds).rows())), counts


class ClingoProgram:
    """`r3_1` is what round 1 derived in relation 3, and `f7_2` the formulas of rule 7, round 2."""

    def __init__(self, bench: Workbench, rounds: int) -> None:
        self.ids: dict[str, int] = {}
        self.rounds = range(1, rounds + 1)
        self.rules = [parse_rule(text) for text in bench.rules()["rule"]]
        self.atoms = {atom.relation: atom for rule in self.rules for atom in rule.atoms}
        facts = bench.sql("SELECT head, relation, tail FROM triples").rows()
        self.facts = "".join(
            f"r{self.id(r)}_0({self.id(h)},{self.id(t)})." for h, r, t in facts if r in self.atoms
        )

    def id(self, name: str) -> int:
        return self.ids.setdefault(name, len(self.ids))

    def term(self, term: Term | None) -> str:
        return f"V{term.name}" if isinstance(term, Variable) else str(self.id(term and term.name))

    def atom(self, atom: Atom, round: int) -> str:
        return f"r{self.id(atom.relation)}_{round}({self.term(atom.head)},{self.term(atom.tail)})"

    def clauses(self, n: int, rule: Rule, round: int) -> Iterator[str]:
        formula = f"f{n}_{round}({','.join(map(self.term, rule.variables))})"
        unequal = [f"{self.term(left)}!={self.term(right)}" for left, right in rule.unequal]
        for ages in product(range(round), repeat=len(rule.premises)):
            if max(ages) == round - 1:
                yield f"{formula}:-{','.join([*map(self.atom, rule.premises, ages), *unequal])}."
        for atom in rule.conclusions:
            older = "".join(f",not {self.atom(atom, age)}" for age in range(round))
            yield f"{self.atom(atom, round)}:-{formula}{older}."

    def run(self) -> tuple[tuple[float, float], Counts]:
        control = clingo.Control(["--warn=none"])
        control.add("facts", [], self.facts)
        control.ground([("facts", [])])
        rules = list(enumerate(self.rules))
        clauses = (c for k in self.rounds for n, rule in rules for c in self.clauses(n, rule, k))
        control.add("rules", [], "\n".join(clauses))
        seconds = timed(lambda: control.ground([("rules", [])]))
        counts = {(kind, round): 0 for kind in "fr" for round in range(len(self.rounds) + 1)}
        for name, arity, _ in control.symbolic_atoms.signatures:
            found = sum(1 for _ in control.symbolic_atoms.by_signature(name, arity))
            counts[name[0], int(name.split("_")[1])] += found
        return seconds, [(k, counts["f", k], counts["r", k]) for k in self.rounds if counts["f", k]]


@click.command(help=__doc__)
@click.argument("facts", type=click.Path(exists=True, dir_okay=False))
@click.argument("rules", type=click.Path(exists=True, dir_okay=False))
@click.option("--rounds", default=3, show_default=True)
@click.option("--repeats", default=5, show_default=True, help="The median is reported.")
def main(facts: str, rules: str, rounds: int, repeats: int) -> None:
    logging.getLogger("kgsql").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder) / "kg.duckdb"
        bench = Workbench(db)
        bench.load(facts)
        bench.add_rules(rules)
        peer = ClingoProgram(bench, rounds)
        runs = {
            "kgsql": [run_kgsql(db, rounds, False) for _ in range(repeats)],
            "open": [run_kgsql(db, rounds, True) for _ in range(repeats)],
            "clingo": [peer.run() for _ in range(repeats)],
        }
    walls = {}
    for name, results in runs.items():
        walls[name], cpu = map(statistics.median, zip(*(t for t, _ in results), strict=True))
        print(f"{name:7}{walls[name]:7.3f} s  (CPU {cpu:.3f} s)  {results[0][1]}")
    if runs["kgsql"][0][1] != runs["clingo"][0][1]:
        raise SystemExit("The counts differ.")
    print(f"kgsql is {walls['clingo'] / walls['kgsql']:.1f} times as fast, with the same counts.")


if __name__ == "__main__":
    main()
