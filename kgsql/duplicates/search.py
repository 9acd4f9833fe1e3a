"""Learning from made duplicates which pairs of the real graph are likeliest to be one entity."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier

from kgsql.duplicates.patterns import PAIR, PatternOdds, meetings, profiles
from kgsql.duplicates.splitting import SHARE_SPLIT, are_twins, with_twins
from kgsql.progress import track

PAIRS_COMPARED = 50_000  # In full. The neighbours that they share pick them.
TWINS_WANTED = 1500
MOST_SPLITS = 12
FEWEST_TWINS = 10
DUPLICATED_SHARE = 0.01  # Of the entities. The score is a probability if so many have a duplicate.


@dataclass(frozen=True)
class Comparer:
    by_meeting: PatternOdds
    by_profile: PatternOdds

    @staticmethod
    def fit(worlds: list[pl.DataFrame]) -> "Comparer":
        met = [meetings(world) for world in worlds]
        by_meeting = PatternOdds.fit(pl.concat(met))
        pairs = (_closest(by_meeting.weigh(each)) for each in met)
        return Comparer(by_meeting, PatternOdds.fit(pl.concat(map(profiles, worlds, pairs))))

    def features(self, traits: pl.DataFrame) -> pl.DataFrame:
        pairs, weight = _closest(self.by_meeting.weigh(meetings(traits))), pl.col("weight")
        compared = (
            self.by_profile.weigh(profiles(traits, pairs))
            .group_by(PAIR)
            .agg(
                *(pl.col(name).sum() for name in ("shared", "differing", "linked")),
                profile=weight.sum().round(6),
                against=weight.min(),
                smaller=pl.min_horizontal(pl.sum("other"), pl.sum("other_right")),
                larger=pl.max_horizontal(pl.sum("other"), pl.sum("other_right")),
            )
        )
        features = pairs.join(compared, PAIR).sort(PAIR)
        # An entity has few duplicates, so a pair must beat the others that its ends are in.
        ends = pl.concat(
            features.select(entity=end, total=pl.col("met") + pl.col("profile")) for end in PAIR
        )
        best = ends.group_by("entity").agg(pl.col("total").max(), rivals=pl.len())
        for end in PAIR:
            features = features.join(
                best, left_on=end, right_on="entity", suffix="_b", maintain_order="left"
            )
        behind = [pl.col(c) - pl.col("met") - pl.col("profile") for c in ("total", "total_b")]
        return features.with_columns(
            total=pl.min_horizontal(behind),
            total_b=pl.max_horizontal(behind),
            rivals=pl.min_horizontal("rivals", "rivals_b"),
            rivals_b=pl.max_horizontal("rivals", "rivals_b"),
        )


def _closest(met: pl.DataFrame) -> pl.DataFrame:
    weight, rarity = pl.col("weight"), 1 / pl.col("size")
    pairs = met.group_by(PAIR).agg(
        met=weight.sum().round(6),
        best=weight.max(),
        worst=weight.min(),
        alike=(rarity * pl.col("same")).sum().round(6),
        fitting=(rarity * ~pl.col("same")).sum().round(6),
        rarest=pl.min("size"),
        meetings=pl.len(),
    )
    closeness = pl.col("best") + (pl.col("alike") + pl.col("fitting")).log()
    return pairs.top_k(PAIRS_COMPARED, by=[closeness, *PAIR])


def likeliest_pairs(traits: pl.DataFrame, top: int) -> pl.DataFrame | None:
    """The keys `a` and `b` with their `score`, or None if the graph is too small to learn from."""
    count = int(
        np.clip(TWINS_WANTED / (SHARE_SPLIT * traits["entity"].n_unique() + 1), 1, MOST_SPLITS)
    )
    comparer = Comparer.fit([with_twins(traits, seed) for seed in range(count)])
    seeds = track(range(count, 2 * count), "learning what duplicates look like")
    cases = pl.concat(comparer.features(with_twins(traits, seed)) for seed in seeds)
    twins = cases.select(are_twins()).to_series()
    if not FEWEST_TWINS <= twins.sum() < len(twins):
        return None
    model = HistGradientBoostingClassifier(
        learning_rate=0.07, l2_regularization=5, early_stopping=False, random_state=0
    )
    model.fit(cases.drop(PAIR).to_numpy(), twins.to_numpy())
    pairs = comparer.features(traits)
    if pairs.is_empty():
        return pairs.select(*PAIR, score=0.0).clear()
    odds = (
        np.exp(model.decision_function(pairs.drop(PAIR).to_numpy()))
        * DUPLICATED_SHARE
        / SHARE_SPLIT
    )
    return pairs.select(*PAIR, score=odds / (1 + odds)).top_k(top, by=["score", *PAIR])
