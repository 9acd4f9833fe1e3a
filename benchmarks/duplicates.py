"""Split entities in two, deal their facts at random, and count the pairs that are found again.

python benchmarks/duplicates.py ../shared/data/royalty/royalty.nt

Every entity gets a meaningless name, so that only the facts can tell.
"""

import random
from collections import Counter

import click
import polars as pl
from harness import TRIPLE, show, workbench

SPLIT, SHOWN = 50, 100


def found_again(facts: list[tuple[str, str, str]], fewest_facts: int, seed: int) -> int:
    chance = random.Random(seed)
    degrees = Counter(end for head, _, tail in facts for end in (head, tail))
    subjects = sorted({head for head, _, _ in facts if degrees[head] >= fewest_facts})
    split = set(chance.sample(subjects, SPLIT))
    names = {
        (name, half): f"e{chance.getrandbits(48)}" for name in sorted(degrees) for half in (0, 1)
    }

    def dealt(name: str) -> str:
        return name if name[0] == '"' else names[name, chance.randrange(2) if name in split else 0]

    with workbench() as bench:
        rows = [(dealt(head), relation, dealt(tail)) for head, relation, tail in facts]
        bench.load(pl.DataFrame(rows, TRIPLE, orient="row"))
        pairs = set(map(frozenset, bench.duplicates(top=SHOWN).select("head", "tail").rows()))
    return sum(frozenset((names[name, 0], names[name, 1])) in pairs for name in split)


@click.command()
@click.argument("file")
@click.option("--seeds", default=3)
@click.option("--fewest-facts", default=[1, 6, 10], multiple=True, help="Of an entity to split.")
def main(file: str, seeds: int, fewest_facts: tuple[int, ...]) -> None:
    with workbench() as bench:
        bench.load(file)
        facts = bench.sql("SELECT head, relation, tail FROM triples ORDER BY ALL").rows()
    show(
        [
            {"fewest_facts": fewest, "seed": seed, f"of_{SPLIT}": found_again(facts, fewest, seed)}
            for fewest in fewest_facts
            for seed in range(seeds)
        ]
    )


if __name__ == "__main__":
    main()
