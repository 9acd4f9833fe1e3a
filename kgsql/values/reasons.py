"""The traits that speak most for an answer, in words."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from kgsql.values.knowledge import Array, Knowledge
from kgsql.values.votes import Votes

MOST_TRAITS = 2
_WORDING = {
    "is": "is {}",
    "has": "includes {}",
    "word": 'has the word "{}"',
    "phrase": 'has the words "{}"',
    "last": 'ends with "{}"',
    "prefix": 'starts with "{}"',
    "range": "is {}",
}
_NO_TRAIT = "no one trait speaks for it, but it fits the row as a whole best"


def reasons(
    knowledge: Knowledge, voters: Sequence[Votes], rows: Array, answers: Array, named: Array
) -> pl.Series:
    """Such as `icao starts with "LF" (212 of 214 such rows)`, with the best rules of two columns.

    `named` is the share of each answer's name that is in its subject's text.
    """
    wanted = pl.DataFrame({"answer": answers}).with_row_index("row").cast(pl.Int32)
    found = [
        wanted.filter(named > 0.99).select(
            "row", column=pl.lit(""), merit=0.6, text=pl.lit("the row's text names it")
        )
    ]
    for voter in voters:
        aspect = voter.aspect
        if aspect.kind not in _WORDING:
            continue
        # Of two rules that are always right, the one with more examples is the better reason.
        merit = pl.col("right") / (pl.col("total") + 2) * 0.97**aspect.hops
        share = voter.answers.sum(0) / voter.answers.sum()
        rules = (
            voter.rules(rows)
            .cast({"row": pl.Int32, "answer": pl.Int32})
            .join(wanted, ["row", "answer"], how="semi")
            .with_columns(merit=merit.cast(pl.Float64))
            .sort("merit", "trait", descending=True)
            .unique("row", keep="first")
        )
        rules = rules.filter(rules["right"] / rules["total"] > share[rules["answer"].to_numpy()])
        terms = aspect.terms.gather(rules["trait"])
        if aspect.kind in ("is", "has"):
            terms = knowledge.names.gather(terms)
        trait = pl.lit(" → ".join(aspect.path) + " ") + pl.format(_WORDING[aspect.kind], "term")
        counts = pl.format(
            " ({} of {} such rows)", *(pl.col(c).cast(int) for c in ("right", "total"))
        )
        found.append(
            rules.with_columns(term=terms).select(
                "row", column=pl.lit(aspect.path[0]), merit="merit", text=trait + counts
            )
        )
    best = (
        pl.concat(found)
        .sort("merit", "text", descending=True)
        .unique(["row", "column"], keep="first", maintain_order=True)
        .filter(pl.col("merit") >= 0.5 * pl.col("merit").max().over("row"))
        .group_by("row")
        .agg(pl.col("text").head(MOST_TRAITS).str.join("; "))
    )
    texts = wanted.join(best, "row", how="left", maintain_order="left")["text"]
    return texts.fill_null(_NO_TRAIT if voters else "it is the commonest value")
