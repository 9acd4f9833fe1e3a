"""The chance that each known fact is wrong, by models that never saw it.

The facts are dealt into folds. Each fold is judged by its features over the other folds, which
leave out the embedding. A network learns to tell its facts from corrupted copies. Wrong facts look
like those, so the count of facts that do says how many are wrong, and that sets the scale.
"""

import dataclasses
import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
import torch
from torch import Tensor

from kgsql.features.block import Context
from kgsql.features.embedding import EmbeddingFeatures
from kgsql.features.extractor import FeatureExtractor
from kgsql.features.lanes import in_lanes
from kgsql.features.rule_index import RuleIndex
from kgsql.graph.arrays import Array
from kgsql.graph.graph import Graph
from kgsql.graph.regularities import Regularities
from kgsql.graph.vocabulary import ROWS, row_columns
from kgsql.inference.corruption import corrupted
from kgsql.inference.replacements import REPLACEMENTS, replacements
from kgsql.progress import Deadline, track
from kgsql.scoring.candidates import CANDIDATES_AT_ONCE
from kgsql.scoring.field import sigmoid
from kgsql.scoring.limits import kinds_against
from kgsql.scoring.logic import Weight
from kgsql.scoring.network import Labelled, Network
from kgsql.settings import Settings

FEWEST_FACTS = 8  # Of a relation, to tell what is usual for it.
EXAMPLES = 10_000, 40_000  # For the network to learn from: ten for each pending fact, within these.
MOST_COPIES = 4  # Corruptions of each fact.
LEAST_SUPPORT = 10  # Below this, one fact would lend its own rule too much of its confidence.
PASSES = 600_000  # Examples that the network trains on, over all its epochs.
WRONG_SHARES = 0.01, 0.1  # The least and the most of the facts that are taken to be wrong.
PLAIN_TO_SEE = 0.6  # The share of the errors that look like few true facts.
AGAINST_REGULARITY = 3.0  # In log-odds.
ODD_BUT_TRUE = 0.001  # So many of the true facts look just like corruptions.
DOUBTFUL = 0.15

_LOGITS = pl.Schema(dict.fromkeys(ROWS, pl.Int32) | {"logit": pl.Float64})
SUSPICIONS = pl.Schema(
    dict.fromkeys(ROWS, pl.Int32) | {"suspicion": pl.Float64} | dict(REPLACEMENTS)
)


@dataclass
class Audit:
    context: Context  # Of the whole graph.
    directions: Array
    has_copies: Array  # By relation.
    rejected: Graph
    settings: Settings

    def run(self, pending: Array, wanted: Array, deadline: Deadline) -> pl.DataFrame:
        """`SUSPICIONS` for the pending facts, as far as the deadline allows."""
        graph = self.context.graph
        self.random = np.random.default_rng(self.settings.seed)
        telling = (graph.relation_sizes >= FEWEST_FACTS)[graph.facts["relation_row"]]
        untold = graph.facts.filter(pending & ~telling).select(*ROWS, suspicion=WRONG_SHARES[0])
        judged = self._judge(pending & telling, wanted & telling, deadline)
        return pl.concat([judged, untold], how="diagonal")

    def _judge(self, pending: Array, wanted: Array, deadline: Deadline) -> pl.DataFrame:
        graph = self.context.graph
        self.folds = folds = self._deal(pending)
        self.examples = int(np.clip(10 * pending.sum(), *EXAMPLES))
        needed = np.unique(folds[pending]).tolist()
        extractors: dict[int, FeatureExtractor] = {}
        examples: list[tuple[Tensor, ...]] = []
        for fold in needed:
            if deadline.passed() or sum(len(labels) for *_, labels in examples) > self.examples / 2:
                break
            extractors[fold] = self._extractor(self.folds != fold)
            examples += self._examples(
                extractors[fold], graph.facts.filter(wanted & (folds == fold))
            )
        if not examples:
            return SUSPICIONS.to_frame()
        known, wrong = self._fit(examples, deadline)
        learned_from = list(extractors)

        def judge(fold: int) -> pl.DataFrame:
            late = fold not in learned_from and deadline.passed()
            facts = graph.facts.filter(pending & (folds == fold) & (not late))
            extractor = extractors.pop(fold, None) or self._extractor(folds != fold)
            return self._logits(extractor, facts).with_columns(fold=fold)

        found = in_lanes(judge, needed)
        judged = pl.concat(next(found) for _ in track(needed, "auditing"))
        known = np.append(known, judged.filter(~pl.col("fold").is_in(learned_from))["logit"])
        self.wrong_share = _wrong_share(known, wrong)
        return self._second_look(judged, deadline).select(SUSPICIONS.names())

    def _deal(self, pending: Array) -> Array:
        """Pending facts come first, so that a few need one fold. Copies stay together."""
        graph = self.context.graph
        head, relation, tail = row_columns(graph.facts)
        lots = self.random.random(graph.entities)
        draws = np.where(
            self.has_copies[relation], (lots[head] + lots[tail]) % 1, self.random.random(len(head))
        )
        # More folds leave more facts to judge by.
        # Small graphs gain little, and large ones are slow.
        count = round(np.clip(min(len(head) / 1000, PASSES / 3 / len(head)), 4, 6))
        return np.argsort(np.argsort(draws - pending)) * count // len(head)

    def _extractor(self, kept: Array) -> FeatureExtractor:
        """Over those of the facts. The embedding has seen all, so every entity counts as new."""
        rest = Graph(self.context.graph.vocabulary, self.context.graph.facts.filter(kept))
        context = dataclasses.replace(
            self.context,
            rules=self._sturdy_rules.over(rest),
            regularities=Regularities(rest),
            new=np.arange(1, rest.entities),
        )
        return FeatureExtractor(context, without=[EmbeddingFeatures])

    @functools.cached_property
    def _sturdy_rules(self) -> RuleIndex:
        whole = self.context.rules
        sturdy = whole.rules.filter(pl.col("support") >= LEAST_SUPPORT)
        return RuleIndex(whole.graph, sturdy, whole.concluded.facts.clear())

    def _examples(
        self, extractor: FeatureExtractor, facts: pl.DataFrame
    ) -> Iterator[tuple[Tensor, ...]]:
        """Features, directed relations and labels. An error replaces a fact or joins it."""
        graph, random = self.context.graph, self.random
        copies = int(np.clip(self.examples // (len(facts) + 1), 1, MOST_COPIES))
        facts = facts[random.permutation(len(facts))[: self.examples]]
        for (relation,), group in facts.partition_by("relation_row", as_dict=True).items():
            directed = int(self.directions[relation])
            originals = pl.concat([group] * copies)
            if len(others := extractor.graph.facts.filter(relation_row=relation)):
                half = len(originals) // 2
                originals = pl.concat(
                    [originals[half:], others[random.integers(len(others), size=half)]]
                )
            for wrong, triples in enumerate((group, corrupted(graph, originals, random))):
                features = extractor.extract_triples(directed, triples).features
                yield features, *(torch.full((len(features),), x) for x in (directed, wrong))

    def _fit(self, examples: list[tuple[Tensor, ...]], deadline: Deadline) -> tuple[Array, Array]:
        """The logits of the facts and their corruptions, by members that never saw them."""
        graph = self.context.graph
        features, directions, labels = map(torch.cat, zip(*examples, strict=True))
        imbalance = math.log((int(labels.sum()) + 1) / (int((1 - labels).sum()) + 1))
        self.network = network = Network.standardised(features, graph.directed_relations)
        weights = torch.ones(len(labels))
        labelled = Labelled(features, directions, labels, imbalance * weights, weights)
        count = len(features)
        batch, epochs = min(512, count // 12 + 1), round(np.clip(PASSES / count, 10, 20))
        unseen = network.fit_logistic(labelled, batch, epochs, self.settings.seed, deadline).numpy()
        return unseen[labels == 0], unseen[labels == 1]

    def _logits(self, extractor: FeatureExtractor, facts: pl.DataFrame) -> pl.DataFrame:
        """How much likelier each triple's features are in a corruption than in a fact, as a log."""
        frames = [_LOGITS.to_frame()]
        for (relation,), group in facts.partition_by("relation_row", as_dict=True).items():
            for batch in group.iter_slices(CANDIDATES_AT_ONCE):
                found = extractor.extract_triples(int(self.directions[relation]), batch)
                logits = self.network.outputs(found.features, found.pairs.directed).double().mean(1)
                frames.append(found.pairs.triples().with_columns(logit=logits.numpy()))
        return pl.concat(frames)

    def _with_suspicion(self, judged: pl.DataFrame) -> pl.DataFrame:
        """By Bayes' rule. The network alone underrates a loop or a foreign kind."""
        kinds = kinds_against(self.context.regularities, judged)
        breaks = np.any([s > 0 for _, weight, s in kinds if weight == Weight.REGULARITY], 0)
        log_odds = (
            judged["logit"].to_numpy() + math.log(self.wrong_share) + AGAINST_REGULARITY * breaks
        )
        surest = self.wrong_share / (self.wrong_share + ODD_BUT_TRUE)
        return judged.with_columns(suspicion=surest * sigmoid(log_odds))

    def _second_look(self, judged: pl.DataFrame, deadline: Deadline) -> pl.DataFrame:
        """A wrong fact makes its neighbours look odd, so they are judged again without it."""
        graph, judged = self.context.graph, self._with_suspicion(judged)
        doubtful = judged.filter(pl.col("suspicion") >= DOUBTFUL)
        head, _, tail = row_columns(doubtful)
        about = pl.Series(
            np.where((graph.degrees[tail] < graph.degrees[head]) & (tail > 0), tail, head)
        )
        doubtful = doubtful.with_columns(about=about).with_columns(
            worst=(pl.col("logit") == pl.col("logit").max()).over("about")
        )
        keys, culprits = graph.keys_of(graph.facts), doubtful.filter("worst").select(ROWS)
        revised = [SUSPICIONS.to_frame()]
        halves = doubtful.with_columns(pl.col("fold") % 2).partition_by("fold")
        for facts in halves:
            if deadline.passed():
                break
            left_out = pl.concat([culprits, facts.select(ROWS)])
            extractor = self._extractor(~np.isin(keys, graph.keys_of(left_out)))
            first, again = pl.col("logit"), pl.col("logit_right")
            # Of two facts that only contradict each other, the worse stays suspect.
            logit = (
                pl.when("worst")
                .then((first + again) / 2)
                .otherwise(pl.min_horizontal(first, again))
            )
            facts = facts.join(self._logits(extractor, facts), ROWS).with_columns(logit=logit)
            facts = self._with_suspicion(facts)
            offered = replacements(
                facts, extractor, functools.partial(self._logits, extractor),
                self.context.regularities, self.rejected,
            )  # fmt: skip
            revised.append(offered.select(SUSPICIONS.names()))
        done = pl.concat(revised)
        return pl.concat([done, judged.join(done, ROWS, "anti")], how="diagonal")


def _wrong_share(known: Array, corruptions: Array) -> float:
    """The facts that look as wrong as most corruptions do, scaled up for the other wrong ones."""
    threshold = np.quantile(corruptions, 1 - PLAIN_TO_SEE) if len(corruptions) else np.inf
    return float(np.clip(np.mean(known > threshold) / PLAIN_TO_SEE, *WRONG_SHARES))
