"""Time grounding beside clingo and Nemo, and check that all find the same formulas and facts.

python benchmarks/grounding.py GRAPH/train.tsv FILE.rules      (needs clingo and nemo-python)

kgsql's time covers opening the file, writing both tables and closing it; `open` is the same on a
connection that stays open. clingo's covers only its semi-naive rounds, on its one thread, with the
facts already loaded and every name an integer. Nemo's covers the same rounds and writing their
results as CSV, less the time that it takes to read the facts.
"""

import logging
import re
import shutil
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import product
from pathlib import Path

import click
import clingo
import duckdb
import nmo_python as nemo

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


class Rounds:
    """`r3_1` is what round 1 derived in relation 3, and `f7_2` the formulas of rule 7, round 2."""

    def __init__(self, bench: Workbench, rounds: int) -> None:
        self.ids: dict[str, int] = {}
        self.rounds = range(1, rounds + 1)
        self.rules = [parse_rule(text) for text in bench.rules()["rule"]]
        self.atoms = {atom.relation: atom for rule in self.rules for atom in rule.atoms}
        self.facts: dict[str, list[str]] = {f"r{self.id(name)}_0": [] for name in self.atoms}
        for head, relation, tail in bench.sql("SELECT head, relation, tail FROM triples").rows():
            if relation in self.atoms:
                self.facts[f"r{self.id(relation)}_0"].append(f"{self.id(head)},{self.id(tail)}")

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

    def program(self) -> list[str]:
        rules = list(enumerate(self.rules))
        return [c for k in self.rounds for n, rule in rules for c in self.clauses(n, rule, k)]

    def counts(self, sizes: dict[str, int]) -> Counts:
        """From the number of rows of each predicate."""
        totals: Counter[tuple[str, int]] = Counter()
        for name, size in sizes.items():
            totals[name[0], int(name.split("_")[1])] += size
        return [(k, totals["f", k], totals["r", k]) for k in self.rounds if totals["f", k]]

    def by_clingo(self) -> tuple[tuple[float, float], Counts]:
        control = clingo.Control(["--warn=none"])
        facts = (f"{name}({row})." for name, rows in self.facts.items() for row in rows)
        control.add("facts", [], "".join(facts))
        control.ground([("facts", [])])
        control.add("rules", [], "\n".join(self.program()))
        seconds = timed(lambda: control.ground([("rules", [])]))
        atoms = control.symbolic_atoms
        sizes = {
            n: sum(1 for _ in atoms.by_signature(n, arity)) for n, arity, _ in atoms.signatures
        }
        return seconds, self.counts(sizes)

    def by_nemo(self) -> tuple[tuple[float, float], Counts]:
        clauses = self.program()
        outputs = sorted({clause.split("(")[0] for clause in clauses})
        program = re.sub(r"\bV", "?V", "\n".join(clauses)).replace("not ", "~").replace(").", ") .")
        program += "".join(f"\n@export {name} :- csv{{}} ." for name in outputs)
        with tempfile.TemporaryDirectory() as folder:
            imports = reading = ""
            for name, rows in self.facts.items():
                Path(folder, name).write_text("".join(f"{row}\n" for row in rows))
                imports += (
                    f'@import {name} :- csv{{resource="{folder}/{name}", format=(int, int)}} .\n'
                )
                reading += f"any(1) :- {name}(_, _) .\n"
            read = timed(
                nemo.NemoEngine(nemo.load_string(f"{imports}{reading}@output any .")).reason
            )
            engine = nemo.NemoEngine(nemo.load_string(imports + program))
            results = nemo.NemoOutputManager(f"{folder}/out", overwrite=True)

            def work() -> None:
                engine.reason()
                for name in outputs:
                    engine.write_result(name, results)

            whole = timed(work)
            sizes = {p.stem: p.read_bytes().count(b"\n") for p in Path(folder).glob("out/*")}
        return (whole[0] - read[0], whole[1] - read[1]), self.counts(sizes)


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
        peer = Rounds(bench, rounds)
        runs = {
            "kgsql": [run_kgsql(db, rounds, False) for _ in range(repeats)],
            "open": [run_kgsql(db, rounds, True) for _ in range(repeats)],
            "clingo": [peer.by_clingo() for _ in range(repeats)],
            "nemo": [peer.by_nemo() for _ in range(repeats)],
        }
    walls = {}
    for name, results in runs.items():
        walls[name], cpu = map(statistics.median, zip(*(t for t, _ in results), strict=True))
        print(f"{name:7}{walls[name]:7.3f} s  (CPU {cpu:.3f} s)  {results[0][1]}")
    for name in ("clingo", "nemo"):
        if runs["kgsql"][0][1] != runs[name][0][1]:
            raise SystemExit(f"The counts differ from those of {name}.")
        print(f"kgsql is {walls[name] / walls['kgsql']:.1f} times as fast as {name}.")


if __name__ == "__main__":
    main()
