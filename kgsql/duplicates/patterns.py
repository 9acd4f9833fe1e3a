"""How two entities compare, as patterns that are more or less usual among duplicates.

Siblings share a parent in the same way. The two halves of one person share it in ways that fit
together: one has the parent, and the other is that parent's child.
"""

from dataclasses import dataclass

import polars as pl

from kgsql.duplicates.splitting import are_twins

PAIR = ("a", "b")
MOST_MEETINGS = 1_000_000  # Of two entities at one neighbour. Hubs are left out to stay within it.
MOST_ANSWERS = 32  # Compared for one relation.
PRIOR_CASES = 20


def meetings(traits: pl.DataFrame) -> pl.DataFrame:
    """A `pattern` for each pair and each neighbour or value that both have."""
    ties = traits.group_by("entity", "other").agg(links=pl.col("link").unique().bitwise_xor())
    ties = ties.with_columns(size=pl.len().over("other").cast(pl.Int64)).filter(pl.col("size") > 1)
    costs = ties.group_by("size").agg(cost=(pl.col("size") - 1).sum() // 2).sort("size")
    sizes = costs.filter(pl.col("cost").cum_sum() <= MOST_MEETINGS)["size"]
    ties = ties.filter(pl.col("size") <= (sizes.max() or 2))
    met = ties.join(ties.drop("size"), "other").filter(pl.col("entity") < pl.col("entity_right"))
    return met.select(
        "other",
        "size",
        a="entity",
        b="entity_right",
        pattern=_unordered("links", "links_right").hash(),
        same=pl.col("links") == pl.col("links_right"),
    )


def profiles(traits: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """A `pattern` for each pair and relation: how many answers each has, and how many agree."""
    answers = traits.group_by("entity", "link").agg(
        pl.col("other").unique().sort().head(MOST_ANSWERS)
    )
    one, other = (pairs.select(PAIR).join(answers, left_on=end, right_on="entity") for end in PAIR)
    both = one.join(other, [*PAIR, "link"], "full", coalesce=True)
    counts = {n: pl.col(n).list.len().fill_null(0) for n in ("other", "other_right")}
    shared = pl.col("other").list.set_intersection("other_right").list.len().fill_null(0)
    linked = pl.col("other").list.contains(pl.col("b")) | pl.col("other_right").list.contains(
        pl.col("a")
    )
    both = both.with_columns(**counts, shared=shared, linked=linked.fill_null(False))
    fewest = pl.min_horizontal("other", "other_right")
    return both.with_columns(
        pattern=pl.struct(
            "link",
            "linked",
            counts=_unordered(*(pl.col(n).clip(upper_bound=3) for n in counts)),
            agreement=(2 * pl.col("shared") / fewest).ceil().fill_nan(0),
        ).hash(),
        differing=fewest - pl.col("shared"),
    )


def _unordered(one: str | pl.Expr, other: str | pl.Expr) -> pl.Expr:
    return pl.struct(low=pl.min_horizontal(one, other), high=pl.max_horizontal(one, other))


@dataclass(frozen=True)
class PatternOdds:
    """The log of how much more usual each pattern is among twins than among other pairs."""

    weights: pl.DataFrame

    @staticmethod
    def fit(patterns: pl.DataFrame) -> "PatternOdds":
        cases = patterns.group_by("pattern").agg(twins=are_twins().sum(), cases=pl.len())
        usual = (pl.col("twins").sum() + 1) / (pl.col("cases").sum() + 2)
        share = (pl.col("twins") + PRIOR_CASES * usual) / (pl.col("cases") + PRIOR_CASES)
        weight = (share / (1 - share)).log() - (usual / (1 - usual)).log()
        return PatternOdds(cases.select("pattern", weight=weight))

    def weigh(self, patterns: pl.DataFrame) -> pl.DataFrame:
        weighed = patterns.join(self.weights, "pattern", "left")
        return weighed.with_columns(pl.col("weight").fill_null(0))
