"""Generate a graph of any size, with skewed degrees and planted rules.

python benchmarks/synthetic.py FOLDER --facts 10000000 --entities 1000000

It writes known.parquet, hidden.parquet and planted.rules. Each hidden fact follows from known
facts by a planted rule.
"""

from pathlib import Path

import click
import numpy as np
import polars as pl

# Spelt as mining prints them.
PLANTED = [
    "knows(X, Y) :- knows(Y, X).",
    "ownedBy(X, Y) :- owns(Y, X).",
    "citizenOf(X, Y) :- bornIn(X, A), locatedIn(A, Y).",
    "worksIn(X, Y) :- worksFor(X, A), basedIn(A, Y).",
]
HIDDEN_SHARE = 0.1  # Of the planted rules' conclusions.
NOISE_RELATIONS = 20
SKEW = 3  # An entity of rank n is drawn in proportion to n ** (1 / SKEW - 1).


def generate(
    facts: int, entities: int, seed: int = 0
) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """About so many known facts, the hidden ones, and the texts of the planted rules."""
    random = np.random.default_rng(seed)
    everyone = random.permutation(entities).astype(np.int32)
    sizes = np.maximum([entities // 2000, entities // 50, entities // 20], [3, 6, 10])
    countries, cities, companies, people = np.split(everyone, np.cumsum(sizes))

    def skewed(among: np.ndarray, count: int) -> np.ndarray:
        return among[(random.random(count) ** SKEW * len(among)).astype(np.int64)]

    def each(heads: np.ndarray, among: np.ndarray) -> pl.DataFrame:
        """One tail for each head, for as many heads as the graph has room."""
        heads = heads[: facts // 12]
        return pl.DataFrame({"head": heads, "tail": skewed(among, len(heads))})

    def pairs(heads: np.ndarray, tails: np.ndarray, count: int) -> pl.DataFrame:
        drawn = pl.DataFrame({"head": random.choice(heads, count), "tail": skewed(tails, count)})
        return drawn.filter(pl.col("head") != pl.col("tail")).unique(maintain_order=True)

    known = {
        "locatedIn": each(cities, countries),
        "basedIn": each(companies, cities),
        "bornIn": each(people, cities),
        "worksFor": each(people, companies),
        "owns": pairs(people, companies, facts // 20),
        "knows": pairs(people, people, facts // 10),
    }
    implied = {
        "knows": _mirrored(known["knows"]).join(
            known["knows"], ["head", "tail"], "anti", maintain_order="left"
        ),
        "ownedBy": _mirrored(known["owns"]),
        "citizenOf": _chained(known["bornIn"], known["locatedIn"]),
        "worksIn": _chained(known["worksFor"], known["basedIn"]),
    }
    hidden = {}
    for relation, conclusions in implied.items():
        hide = random.random(len(conclusions)) < HIDDEN_SHARE
        hidden[relation] = conclusions.filter(hide)
        stated = known.get(relation, conclusions.clear())
        known[relation] = pl.concat([stated, conclusions.filter(~hide)])
    shares = 1 / np.arange(1, NOISE_RELATIONS + 1)
    counts = (facts - sum(map(len, known.values()))) * shares / shares.sum()
    for n, count in enumerate(counts.round().astype(int)):
        known[f"link{n}"] = pairs(everyone, np.roll(everyone, n * entities // len(counts)), count)
    return _named(known), _named(hidden), PLANTED


def _mirrored(pairs: pl.DataFrame) -> pl.DataFrame:
    return pairs.select(head="tail", tail="head")


def _chained(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    paths = first.join(second, left_on="tail", right_on="head", maintain_order="left")
    return paths.select("head", tail="tail_right")


def _named(relations: dict[str, pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(
        pairs.select(
            head=pl.format("e{}", "head"), relation=pl.lit(name), tail=pl.format("e{}", "tail")
        )
        for name, pairs in relations.items()
    )


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--facts", type=click.IntRange(1000), default=1_000_000, show_default=True)
@click.option("--entities", type=click.IntRange(100), help="[default: a tenth of the facts]")
@click.option("--seed", default=0, show_default=True)
def main(folder: Path, facts: int, entities: int | None, seed: int) -> None:
    known, hidden, rules = generate(facts, entities or facts // 10, seed)
    folder.mkdir(parents=True, exist_ok=True)
    known.write_parquet(folder / "known.parquet")
    hidden.write_parquet(folder / "hidden.parquet")
    (folder / "planted.rules").write_text("\n".join(rules) + "\n")
    print(f"Wrote {len(known):,} known and {len(hidden):,} hidden facts to {folder}.")


if __name__ == "__main__":
    main()
