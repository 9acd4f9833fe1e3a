"""How wrong each known fact looks, to models that never saw it.

The facts are dealt into folds. Each fold is judged by a small embedding, and by the rules' paths,
over the other folds. A network learns to tell its facts from copies with a wrong end.
"""

import dataclasses
import math
import time

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torch.nn import functional

from kgsql.inference.features import Examiner
from kgsql.inference.network import Network
from kgsql.inference.proposals import CANDIDATES_AT_ONCE
from kgsql.inference.rulebook import Rulebook
from kgsql.inference.snapshot import triples_of
from kgsql.learning.formulas import Problem
from kgsql.learning.models import Model
from kgsql.learning.recipe import Recipe
from kgsql.learning.training import Trainer, new_model
from kgsql.progress import part_of, track
from kgsql.settings import Settings
from kgsql.store.graph import TRIPLE, Array, Graph

MIDDLING = range(5_000, 60_000)  # A graph of so many facts repays, and can afford, more care.
FEWEST_FACTS = 8
EXAMPLES = 40_000  # Facts that the network learns from.
MOST_COPIES = 4  # Corrupted ones for each, if the facts are few.
LEAST_SUPPORT = 10  # Below this, one fact would lend its own rule too much of its confidence.
PASSES = 600_000  # Facts that each fold's embedding trains on, over all its epochs.
SUGGESTED_FROM = 0.5
SUSPICIONS = pl.Schema(
    dict.fromkeys(TRIPLE, pl.Int32) | {"suspicion": pl.Float64, "suggested_tail": pl.Int32}
)


def cross_examine(
    rulebook: Rulebook, pending: Array, settings: Settings, deadline: float
) -> pl.DataFrame:
    """`SUSPICIONS` for the pending facts, as far as the deadline allows."""
    graph = rulebook.graph
    random = np.random.default_rng(settings.seed)
    # The pending facts come first, so that a few new ones need only one fold.
    places = np.argsort(np.argsort(random.random(len(pending)) - pending))
    folds = places * (6 if len(pending) in MIDDLING else 4) // len(pending)
    needed = np.unique(folds[pending & (len(pending) >= FEWEST_FACTS)])
    judged, network = [SUSPICIONS.to_frame()], None
    for fold in track(list(needed), "auditing"):
        if time.monotonic() > deadline:
            break
        rest = Graph(graph.numbering, graph.facts.filter(folds != fold))
        model = _small_model(rest, settings, part_of(deadline, 0.3))
        examiner = Examiner(model, _sturdy_rules(rulebook, rest))
        network = network or _fit(
            examiner, graph, graph.facts.filter(folds == fold), random, deadline
        )
        judged.append(
            _judge(examiner, network, graph.facts.filter(pending & (folds == fold)), deadline)
        )
    return pl.concat(judged)


def _sturdy_rules(rulebook: Rulebook, graph: Graph) -> Rulebook:
    rules = rulebook.rules.filter(pl.col("support") >= LEAST_SUPPORT)
    return Rulebook(graph, rules, rulebook.concluded.clear())


def _judge(
    examiner: Examiner, network: Network, facts: pl.DataFrame, deadline: float
) -> pl.DataFrame:
    """`SUSPICIONS` for facts that neither the examiner's graph nor its embedding holds."""
    judged = [SUSPICIONS.to_frame()]
    for group in facts.partition_by("relation"):
        for batch in group.iter_slices(CANDIDATES_AT_ONCE):
            if time.monotonic() > deadline:
                break
            scored = _suspicions(examiner, network, batch)
            doubtful = scored.filter(pl.col("suspicion") >= SUGGESTED_FROM, pl.col("tail") != 0)
            heads = doubtful["head"].unique().sort().to_numpy()
            heads, tails = examiner.affinity.best_answers(2 * batch["relation"][0], heads, 3)
            rivals = pl.DataFrame({"head": heads, "tail": tails}).cast(pl.Int32)
            rivals = rivals.with_columns(relation=pl.lit(batch["relation"][0], pl.Int32))
            best = (
                _suspicions(examiner, network, rivals.join(batch, TRIPLE, "anti"))
                .filter(pl.col("suspicion") < SUGGESTED_FROM)
                .group_by("head")
                .agg(suggested_tail=pl.col("tail").sort_by("suspicion", "tail").first())
            )
            suggestions = doubtful.select(TRIPLE).join(best, "head")
            judged.append(scored.join(suggestions, TRIPLE, "left"))
    return pl.concat(judged)


def _suspicions(examiner: Examiner, network: Network, facts: pl.DataFrame) -> pl.DataFrame:
    if facts.is_empty():
        return SUSPICIONS.to_frame().drop("suggested_tail")
    found = examiner.examine_triples(facts)
    logits = network.outputs(found.features, found.step).mean(1)
    return found.triples().with_columns(suspicion=logits.double().sigmoid().numpy())


def _fit(
    examiner: Examiner,
    graph: Graph,
    facts: pl.DataFrame,
    random: np.random.Generator,
    deadline: float,
) -> Network:
    columns = []
    facts = facts[random.permutation(len(facts))[:EXAMPLES]]
    copies = min(EXAMPLES // len(facts), MOST_COPIES)
    for group in facts.partition_by("relation"):
        corrupted = _corrupted(graph, pl.concat([group] * copies), random)
        for wrong, examples in enumerate((group, corrupted)):
            if len(examples):
                found = examiner.examine_triples(examples)
                steps, labels = (torch.full((len(found),), value) for value in (found.step, wrong))
                columns.append((found.features, steps, labels.float()))
    features, steps, labels = map(torch.cat, zip(*columns, strict=True))
    network = Network(features.shape[1], 2 * graph.relations)

    def losses(chosen: Tensor) -> Tensor:
        logits = network(features[chosen, None], steps[chosen])[:, 0] + math.log(copies)
        return functional.softplus(logits) - logits * labels[chosen, None]

    batch, epochs = min(512, len(features) // 12 + 1), 20 if len(graph.facts) in MIDDLING else 10
    network.fit(
        features, len(features), losses, batch, epochs, int(random.integers(2**31)), deadline
    )
    return network


def _corrupted(graph: Graph, facts: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """The facts with a wrong end: mostly another of the relation's tails, or else any entity."""
    head, relation, tail = (facts[column].to_numpy(writable=True) for column in TRIPLE)
    step, fans = 2 * int(relation[0]), graph.fans
    ways = random.choice(4, len(facts), p=(0.1, 0.1, 0.1, 0.7))
    anything = random.integers(1, graph.entities, len(facts))
    if graph.numbering.unary[relation[0]]:
        head = anything
    else:
        other_heads = random.choice(fans.entities[fans.steps == step], len(facts))
        head = np.where(ways == 0, other_heads, head)
        any_tails = random.choice(fans.entities[fans.steps == step + 1], len(facts))
        common_tails = random.choice(graph.edges.targets[graph.edges.steps == step], len(facts))
        tail = np.choose(ways, [tail, anything, common_tails, any_tails])
    wrong = pl.DataFrame({"head": head, "relation": relation, "tail": tail})
    return wrong.filter(~graph.holds(head, step, tail))


def _small_model(graph: Graph, given: Settings, deadline: float) -> Model:
    settings = Settings(seed=given.seed, device=given.device, logic=False)
    recipe = Recipe.choose(settings, len(graph.facts), graph.entities)
    careful = len(graph.facts) in MIDDLING
    recipe = dataclasses.replace(
        recipe,
        width=min(recipe.width, 96 if careful else 64),
        negatives=min(recipe.negatives, 256),
        batch=min(3 * recipe.batch, 400 if careful else 1000),
    )
    problem = Problem.of_facts(graph.entities, graph.relations, triples_of(graph.facts))
    trainer = Trainer(
        new_model(settings, graph.entities, graph.relations, recipe.width), recipe, settings
    )
    epochs = min(max(round(PASSES / len(graph.facts)), 2), 7)
    trainer.fit(problem, problem.rules.start_weights, epochs, deadline, quiet=True)
    return trainer.model
