"""What describes a subject: its facts and values, and those of its neighbours.

A *trait* is one thing that is true of some subjects, such as `icao starts with "LF"`. An *aspect*
holds the traits of one kind that lie at the end of one path.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from kgsql.values.knowledge import Array, Knowledge, Matrix, incidence

Kind = Literal["is", "has", "word", "phrase", "last", "prefix", "letters", "range"]
WORD = r"[\p{L}\p{N}]+"
MOST_PATHS = 24
MOST_NEIGHBOURS = 40  # For the mean subject, at the end of a path of two facts.
MOST_WORDS, MOST_LETTERS = 300, 80  # Of one text.
MOST_SPELT = 50_000  # Among more texts, words are common enough to do without letters.
MOST_SPELT_IN_GRAPH = 10_000
LONGEST_CODE, LONGEST_PREFIX = 16, 5
RANGES = (4, 16, 64)  # Numbers are cut into so many quantiles.


@dataclass(frozen=True)
class Aspect:
    path: tuple[str, ...]
    kind: Kind
    holders: Matrix  # (subjects, traits), of 0 and 1.
    terms: pl.Series  # Each trait's entity, word or range.
    hops: int  # The facts between the subject and the entity whose trait this is.
    mutual: bool = False  # Whether the traits are subjects themselves.
    numbers: Array | None = None  # For ranges: each subject's quantile, or NaN.


@dataclass(frozen=True)
class Path:
    names: tuple[str, ...]
    reach: Matrix  # (subjects, entities)
    last: tuple[int, bool] | None = None  # The last relation, and whether it was walked backward.


def aspects_of(
    knowledge: Knowledge, subjects: Array, relation: int
) -> tuple[list[Aspect], list[Path]]:
    """All that is known of the subjects but their answers, and the paths of one fact from them."""
    shape = (len(subjects), knowledge.entities)
    own = Path((), incidence(np.arange(len(subjects)), subjects, shape))
    near = [path for path in _longer(knowledge, own) if path.last != (relation, False)]
    near = _widest(near, 4 * MOST_PATHS)
    far = _widest([longer for path in near for longer in _longer(knowledge, path)], MOST_PATHS)
    aspects = []
    for path in [own, *near, *far]:
        if path.names:
            aspects.append(_neighbours(path, subjects))
        aspects += _values(knowledge, path, relation)
    return [aspect for aspect in aspects if aspect.holders.nnz], near


def own_aspects(knowledge: Knowledge) -> list[Aspect]:
    """Every entity's own values. A graph's texts are many, so fewer of them are spelt."""
    everyone = Path((), sparse.eye_array(knowledge.entities, dtype=np.float32, format="csr"))
    return [a for a in _values(knowledge, everyone, -1, MOST_SPELT_IN_GRAPH) if a.holders.nnz]


def _longer(knowledge: Knowledge, path: Path) -> Iterator[Path]:
    arrivals = path.reach.sum(0)
    for relation, ends in knowledge.pairs.items():
        for backward in (False, True):
            size = arrivals[ends[backward]].sum()
            if not size or path.last == (relation, not backward):
                continue
            if path.names and size > MOST_NEIGHBOURS * path.reach.shape[0]:
                continue
            reach = path.reach @ knowledge.adjacency(relation, backward)
            name = knowledge.relation_names[relation]
            names = (*path.names, f"{name} (reversed)" if backward else name)
            yield Path(names, reach.sign(), (relation, backward))


def _widest(paths: list[Path], count: int) -> list[Path]:
    return sorted(paths, key=lambda path: -np.count_nonzero(np.diff(path.reach.indptr)))[:count]


def _neighbours(path: Path, subjects: Array) -> Aspect:
    kind: Kind = "is" if np.diff(path.reach.indptr).max() <= 1 else "has"
    entities = pl.int_range(path.reach.shape[1], eager=True)
    aspect = _shared(path.names, kind, path.reach, entities, len(path.names) - 1)
    return replace(aspect, mutual=bool(np.isin(aspect.terms, subjects).any()))


def _shared(path: tuple[str, ...], kind: Kind, held: Matrix, terms: pl.Series, hops: int) -> Aspect:
    """A trait of one subject alone, or of all, tells nothing."""
    holders = np.bincount(held.indices, minlength=held.shape[1])
    kept = np.flatnonzero((holders > 1) & (holders < held.shape[0]))
    return Aspect(path, kind, sparse.csr_array(held[:, kept].sign()), terms.gather(kept), hops)


def _values(
    knowledge: Knowledge, path: Path, relation: int, most_spelt: int = MOST_SPELT
) -> Iterator[Aspect]:
    reached = path.reach.sum(0) > 0
    hops = len(path.names)
    to_one = path.reach.nnz <= 2 * path.reach.shape[0]
    if to_one:
        named = pl.DataFrame({"text": knowledge.words}).with_row_index("entity").filter(reached)
        yield from _text(path, path.names or ("its name",), named.drop_nulls(), hops, most_spelt)
    for attribute, values in knowledge.attributes.items():
        if attribute == relation and not hops:
            continue
        values = values.filter(reached[values["entity"].to_numpy()])
        names = (*path.names, knowledge.relation_names[attribute])
        numbers = values.filter(pl.col("number").is_not_null())
        if len(numbers):
            yield _ranges(path, names, numbers, attribute in knowledge.dates)
        if to_one:
            texts = values.filter(pl.col("number").is_null())
            yield from _text(path, names, texts, hops, most_spelt)


def words_of(texts: pl.Expr) -> pl.Expr:
    return texts.str.to_lowercase().str.extract_all(WORD).list.head(MOST_WORDS)


def _text(
    path: Path, names: tuple[str, ...], texts: pl.DataFrame, hops: int, most_spelt: int
) -> Iterator[Aspect]:
    if texts.is_empty():
        return
    text = pl.col("text")
    terms: dict[Kind, pl.Expr] = {"word": words_of(text)}
    if not hops and texts.select(terms["word"].list.len().mean()).item() > 1.5:
        terms["phrase"] = terms["word"].list.eval(pl.element() + " " + pl.element().shift(-1))
        terms["last"] = terms["word"].list.tail(1)
    if texts.select(text.str.len_chars().median()).item() <= LONGEST_CODE:
        lengths = range(1, LONGEST_PREFIX + 1)
        terms["prefix"] = pl.concat_list(text.str.head(length) for length in lengths)
    for kind, listed in terms.items():
        held = texts.select("entity", term=listed).explode("term").drop_nulls()
        vocabulary = held["term"].unique().sort()
        places = held["term"].rank("dense").to_numpy() - 1
        holders = incidence(
            held["entity"].to_numpy(), places, (path.reach.shape[1], len(vocabulary))
        )
        yield _shared(names, kind, path.reach @ holders, vocabulary, hops)
    if not hops and len(texts) <= most_spelt:
        yield from _letters(path.reach, names, texts)


def _letters(reach: Matrix, names: tuple[str, ...], texts: pl.DataFrame) -> Iterator[Aspect]:
    starts = texts["text"].str.strip_chars().str.head(MOST_LETTERS)
    if starts.str.len_chars().sum():
        vectoriser = CountVectorizer(analyzer="char_wb", ngram_range=(2, 4), dtype=np.float32)
        held = reach[:, texts["entity"].to_numpy()] @ vectoriser.fit_transform(starts)
        terms = pl.Series(vectoriser.get_feature_names_out(), dtype=pl.String)
        yield _shared(names, "letters", sparse.csr_array(held), terms, 0)


def _ranges(path: Path, names: tuple[str, ...], values: pl.DataFrame, dates: bool) -> Aspect:
    """A subject with several numbers has their mean."""
    reach = path.reach[:, values["entity"].to_numpy()]
    counts = reach.sum(1)
    holders = np.flatnonzero(counts)
    numbers = (reach @ values["number"].to_numpy())[holders] / counts[holders]
    quantiles = (pl.Series(numbers).rank().to_numpy() - 0.5) / len(numbers)
    starts = np.cumsum((0, *RANGES))
    places = np.concatenate(
        [s + (quantiles * n).astype(int) for s, n in zip(starts, RANGES, strict=False)]
    )
    bounds = (
        pl.DataFrame({"place": places, "number": np.tile(numbers, len(RANGES))})
        .group_by("place")
        .agg(low=pl.col("number").min(), high=pl.col("number").max())
    )
    ends = pl.col("low", "high")
    shown = (
        pl.from_epoch(ends.cast(pl.Int64)).dt.date() if dates else ends.round_sig_figs(6)
    ).cast(pl.String)
    bounds = bounds.with_columns(shown.str.strip_suffix(".0"))
    terms = pl.Series([""] * starts[-1]).scatter(
        bounds["place"],
        bounds.select(
            pl.when(pl.col("low") == pl.col("high"))
            .then("low")
            .otherwise(pl.format("from {} to {}", "low", "high"))
        ).to_series(),
    )
    held = incidence(np.tile(holders, len(RANGES)), places, (reach.shape[0], starts[-1]))
    everyone = np.full(reach.shape[0], np.nan, np.float32)
    everyone[holders] = quantiles
    aspect = _shared(names, "range", held, terms, len(path.names))
    return Aspect(names, "range", aspect.holders, aspect.terms, aspect.hops, numbers=everyone)
