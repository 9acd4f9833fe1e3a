"""Models that weigh many traits at once. None lets an example see its own answer.

Each takes `answers`, a matrix with a row for each subject that is empty unless it is an example,
and gives (subjects, answers) scores.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from scipy import linalg, sparse, special
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from sklearn.tree import ExtraTreeClassifier
from sklearn.utils.extmath import randomized_svd, safe_sparse_dot

from kgsql.values.knowledge import (
    Array,
    Knowledge,
    Matrix,
    incidence,
    largest_in_rows,
    row_of_each,
    scale_rows,
)
from kgsql.values.traits import Aspect, Path, words_of

MOST_ANSWERS = 320  # Rarer answers than these are left to the votes.
MOST_EXACT = 7000  # Examples in an exact regression, whose cost is their cube.
MOST_WEIGHTS, MOST_WORK, ITERATIONS = 30_000_000, 4e8, 30
RIDGES = (0.3, 2.0)
TOPICS = 32
MOST_PEER_PAIRS = 2_000_000
MOST_NAMESAKES = 100  # A word that more answers have in their names points to none of them.
TREES, SHARE_IN_TREE, MOST_IN_TREE = 100, 0.75, 50_000
MOST_SPLIT_TRAITS, MOST_SPLIT_CELLS, MOST_BELLS = 256, 50_000_000, 24
MOST_PEERS, PEER_HOPS, PEER_DECAY = 96, 10, 0.95


def commonest(answers: Matrix) -> Array:
    counts = answers.sum(0)
    order = np.argsort(-counts, kind="stable")[:MOST_ANSWERS]
    return np.sort(order[counts[order] > 0])


def vectors(aspects: Sequence[Aspect], weights: Sequence[float]) -> Matrix:
    """TF-IDF, in which each aspect is as long as its weight. A long text counts a little more."""
    parts = []
    for aspect, weight in zip(aspects, weights, strict=True):
        rarity = 1 + np.log(aspect.holders.shape[0] / aspect.holders.sum(0))
        scaled = aspect.holders @ sparse.diags_array(rarity.astype(np.float32))
        lengths = np.sqrt(scaled.power(2).sum(1))
        usual = lengths[lengths > 0].mean()
        parts.append(scale_rows(scaled, weight / np.sqrt(usual * lengths.clip(1e-9))))
    return sparse.csr_array(sparse.hstack(parts, format="csr"))


def peers(near: Sequence[Path], subjects: Array) -> Matrix | None:
    """Personalised PageRank over the facts that join two subjects, if there are any."""
    joins = [join for path in near if (join := path.reach[:, subjects]).nnz]
    if not joins:
        return None
    links = sum(joins[1:], joins[0])
    most = int(np.clip(MOST_PEER_PAIRS // len(subjects), 4, MOST_PEERS))
    walked = total = sparse.eye_array(len(subjects), dtype=np.float32, format="csr")
    links = (links + links.T + total).sign()
    spread = sparse.diags_array(links.sum(1) ** -0.5)
    links = largest_in_rows(spread @ links @ spread, most)
    for _ in range(PEER_HOPS):
        walked = largest_in_rows(PEER_DECAY * (walked @ links), most)
        total = total + walked
    return largest_in_rows(total, most)


def topics(traits: Matrix) -> Matrix:
    """The main directions of all the subjects' traits, which few examples suffice to weigh."""
    count = min(TOPICS, *traits.shape)
    left, sizes, _ = randomized_svd(traits, count, n_iter=4, random_state=0)
    return sparse.csr_array(normalize((left - left.mean(0)) * sizes))


class Regression:
    """Ridge regression on each answer. Only the `measured` examples get a held-out score."""

    def __init__(self, traits: Matrix, answers: Matrix, examples: Array, measured: Array) -> None:
        self.common = commonest(answers)
        length = np.sqrt(traits[examples[:MOST_EXACT]].power(2).sum(1).mean()) or 1
        bias = sparse.csr_array(np.full((traits.shape[0], 1), 0.3 * length, np.float32))
        traits = sparse.hstack([traits, bias], format="csr")
        traits.data /= np.float32(length)
        holders = np.bincount(traits[examples].indices, minlength=traits.shape[1])
        kept = np.argsort(-holders, kind="stable")[: MOST_WEIGHTS // len(self.common)]
        self.traits = traits[:, np.sort(kept[holders[kept] > 0])]
        targets = answers[:, self.common]
        if len(examples) <= MOST_EXACT:
            measured = examples
            fits = list(_exact(self.traits[examples], targets[examples].toarray()))
        else:
            fits = list(_iterated(self.traits, targets, examples, measured))
        self.weights, self.held_out = zip(*fits, strict=True)
        self.places = np.full(answers.shape[0], -1)
        self.places[measured] = np.arange(len(measured))

    def scores(self, subjects: Array) -> list[Array]:
        """For each ridge: (subjects, the `common` answers)."""
        traits, places = self.traits[subjects], self.places[subjects]
        return [
            np.where((places >= 0)[:, None], held_out[places], traits @ weights)
            for weights, held_out in zip(self.weights, self.held_out, strict=True)
        ]


def _exact(traits: Matrix, targets: Array) -> Iterator[tuple[Array, Array]]:
    """Through the kernel, which gives each example's leave-one-out score for free."""
    kernel = safe_sparse_dot(traits, traits.T, dense_output=True)
    for ridge in RIDGES:
        duals, precisions = _solve(kernel, ridge, targets)
        yield traits.T @ duals, targets - duals / precisions[:, None]


def _iterated(
    traits: Matrix, targets: Matrix, examples: Array, measured: Array
) -> Iterator[tuple[Array, Array]]:
    """By conjugate gradients. The measured examples join in afterwards, if they would matter."""
    most = int(MOST_WORK / (targets.shape[1] * (20 + traits.nnz / traits.shape[0])))
    others = examples[~np.isin(examples, measured)][: max(most, MOST_EXACT)]

    def weights_of(rows: Array, ridge: float) -> Array:
        model = Ridge(ridge, fit_intercept=False, solver="lsqr", max_iter=ITERATIONS, tol=1e-3)
        model.fit(traits[rows], targets[rows].toarray())
        return np.ascontiguousarray(model.coef_.reshape(-1, traits.shape[1]).T, np.float32)

    for ridge in RIDGES:
        weights = weights_of(others, ridge)
        held_out = traits[measured] @ weights
        if len(examples) <= min(most, 10 * len(measured)):
            weights = weights_of(examples, ridge)
        yield weights, held_out


def _solve(kernel: Array, ridge: float, targets: Array) -> tuple[Array, Array]:
    """The dual weights, and the diagonal of the inverse."""
    matrix = kernel.copy().T  # In the order that LAPACK can overwrite.
    matrix[np.diag_indices_from(matrix)] += ridge
    factor = linalg.cholesky(matrix, lower=True, overwrite_a=True, check_finite=False)
    (invert,) = linalg.get_lapack_funcs(("trtri",), (factor,))
    half, _ = invert(factor, lower=True, overwrite_c=True)
    return half.T @ (half @ targets), np.einsum("ij,ij->j", half, half)


class Forest:
    """Extremely randomised trees over numbers and common traits. A tree skips its own examples."""

    def __init__(
        self, columns: Array, answers: Matrix, examples: Array, subjects: Array, threads: int | None
    ) -> None:
        common = commonest(answers)
        labels = answers[examples].indices
        grouped = np.where(np.isin(labels, common), labels, -1)
        size = min(MOST_IN_TREE, max(1, int(SHARE_IN_TREE * len(examples))))
        known, asked = columns[examples], columns[subjects]

        def grow(seed: int) -> tuple[Array, Array, Matrix]:
            chosen = np.random.default_rng(seed).permutation(len(examples))[:size]
            leaf = 1 + size // 20_000
            tree = ExtraTreeClassifier(max_features=0.4, min_samples_leaf=leaf, random_state=seed)
            tree.fit(known[chosen], grouped[chosen])
            shape = (tree.tree_.node_count, answers.shape[1])
            shares = normalize(incidence(tree.apply(known[chosen]), labels[chosen], shape), "l1")
            unseen = ~np.isin(subjects, examples[chosen], kind="table")
            return tree.apply(asked).astype(np.int32), unseen, shares

        with warnings.catch_warnings(), ThreadPoolExecutor(threads or os.cpu_count()) as pool:
            warnings.filterwarnings("ignore", "The number of unique classes")
            leaves, unseen, shares = zip(*pool.map(grow, range(TREES)), strict=True)
        starts = np.cumsum([0, *(part.shape[0] for part in shares[:-1])], dtype=np.int32)
        self.leaves, self.unseen = np.column_stack(leaves) + starts, np.column_stack(unseen)
        self.shares = sparse.csr_array(sparse.vstack(shares, format="csr"))
        self.places = np.full(answers.shape[0], -1)
        self.places[subjects] = np.arange(len(subjects))

    def scores(self, subjects: Array) -> Matrix:
        leaves, unseen = self.leaves[self.places[subjects]], self.unseen[self.places[subjects]]
        shape = (len(subjects), self.shares.shape[0])
        reached = incidence(unseen.nonzero()[0], leaves[unseen], shape)
        return scale_rows(reached @ self.shares, 1 / unseen.sum(1).clip(1))


def tree_columns(aspects: Sequence[Aspect], answers: Matrix) -> Array:
    """The numbers, and the traits that say most about the answer."""
    numbers = [np.nan_to_num(a.numbers, nan=-0.25) for a in aspects if a.numbers is not None]
    named = [a.holders for a in aspects if a.kind in ("is", "has", "word", "phrase", "last")]
    if named:
        holders = sparse.csr_array(sparse.hstack(named, format="csr"))
        counts = sparse.csr_array(holders.T @ answers)
        totals, prior = counts.sum(1), answers.sum(0) / answers.sum()
        rows = row_of_each(counts)
        gains = counts.data * np.log(counts.data / (totals[rows] * prior[counts.indices]))
        gain = np.bincount(rows, gains - 1, len(totals))  # Chance alone gains about 1 an answer.
        best = np.argsort(-gain, kind="stable")[
            : min(MOST_SPLIT_TRAITS, MOST_SPLIT_CELLS // answers.shape[0])
        ]
        best = best[(gain[best] > 0) & (totals[best] >= 0.002 * answers.sum())]
        numbers += list(holders[:, best].toarray().T)
    return np.column_stack([np.zeros(answers.shape[0], np.float32), *numbers])


class Bells:
    """A bell curve for each number and answer, which a few examples suffice to place."""

    def __init__(self, aspects: Sequence[Aspect], answers: Matrix) -> None:
        quantiles = [aspect.numbers for aspect in aspects if aspect.numbers is not None]
        self.numbers = special.ndtri(
            np.array(quantiles[:MOST_BELLS]).reshape(-1, answers.shape[0]).T
        )
        powers = (~np.isnan(self.numbers), *(np.nan_to_num(self.numbers) ** k for k in (1, 2)))
        self.sums = [answers.T @ power.astype(float) for power in powers]

    def scores(self, subjects: Array, answers: Array, own: Array) -> Array:
        """(numbers, pairs): log likelihood ratios. `own` is 1 if the pair is an example."""
        numbers = self.numbers[subjects]
        count, total, squares = (
            sums[answers] - own[:, None] * numbers**k for k, sums in enumerate(self.sums)
        )
        # Each answer starts with a few examples that are like everyone.
        mean = total / (count + 1)
        variance = (squares - mean * total + 3) / (count + 3)
        ratios = (numbers**2 - (numbers - mean) ** 2 / variance - np.log(variance)) / 2
        return np.arcsinh(np.nan_to_num(ratios)).T


class Mentions:
    """How much of an answer's name is among a subject's words. It needs no example of either."""

    def __init__(
        self, knowledge: Knowledge, subjects: Array, answers: Array, relation: int = -1
    ) -> None:
        texts = pl.concat(
            [
                pl.DataFrame({"text": knowledge.words}).with_row_index("entity"),
                knowledge.values.filter(
                    pl.col("number").is_null(), pl.col("attribute") != relation
                ),
            ],
            how="diagonal_relaxed",
        ).select("entity", "text")

        def words(entities: Array) -> pl.DataFrame:
            rows = pl.DataFrame({"entity": entities}, {"entity": texts["entity"].dtype})
            found = rows.with_row_index("row").join(texts.drop_nulls(), "entity")
            return found.select("row", word=words_of(pl.col("text"))).explode("word")

        names = words(answers).drop_nulls().unique().with_columns(holders=pl.len().over("word"))
        names = names.with_columns(
            place=pl.col("word").rank("dense") - 1,
            weight=(1 + len(answers) / pl.col("holders")).log(),
        ).with_columns(pl.col("weight") / pl.col("weight").sum().over("row"))
        names = names.filter(pl.col("holders") <= MOST_NAMESAKES)
        size = int(names["place"].to_numpy().max(initial=0)) + 1
        at = (names["place"].to_numpy(), names["row"].to_numpy())
        self.names = sparse.csr_array((names["weight"].to_numpy(), at), (size, len(answers)))
        said = words(subjects).join(names.select("word", "place").unique(), "word").unique()
        self.said = incidence(
            said["row"].to_numpy(), said["place"].to_numpy(), (len(subjects), size)
        )

    def scores(self, subjects: Array) -> Matrix:
        return self.said[subjects] @ self.names

    def counts(self, subjects: Array) -> Matrix:
        """The words of each name that a subject has."""
        return self.said[subjects] @ self.names.sign()


def likeness_of_names(words: pl.Series) -> Array:
    """The cosine of each two names, so that what speaks for "Red Ale" speaks for "Pale Ale"."""
    held = (
        pl.DataFrame({"text": words})
        .with_row_index("row")
        .select("row", word=words_of(pl.col("text")))
        .explode("word")
        .drop_nulls()
        .select("row", pl.col("word").rank("dense") - 1)
    )
    counts = incidence(held["row"].to_numpy(), held["word"].to_numpy(), (len(words), len(held) + 1))
    unit = TfidfTransformer().fit_transform(counts)
    return (unit @ unit.T).toarray().astype(np.float32) * (1 - np.eye(len(words), dtype=np.float32))
