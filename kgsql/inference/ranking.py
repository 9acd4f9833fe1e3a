"""The joint score, which orders the answers to a question: learned, or the paper's mixture."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
import torch
from torch import Tensor

from kgsql.inference import affinity, support
from kgsql.inference.features import Candidates, Examiner
from kgsql.inference.metrics import embedding_scores, in_batches, questions_of
from kgsql.inference.network import Network
from kgsql.progress import track
from kgsql.store.graph import Array, Graph, expand

FROM_EMBEDDING, FROM_RULES = 64, 64  # The candidates for each question.
PLACES = FROM_EMBEDDING + FROM_RULES
ETAS = (0.0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 0.99)
DEFAULT_ETA = 0.9  # With nothing held out, the rules speak and the embedding breaks ties.
MOST_QUESTIONS = 16_000
SCORES_FOR_FITTING = 2e9

Example = tuple[Tensor, Tensor, Tensor, Tensor]  # Features, right, wrong and step, by question.


@dataclass(frozen=True)
class Shortlist:
    """The candidates for some questions, and the embedding's score for every entity."""

    candidates: Candidates
    rows: Array  # The question of each candidate.
    embedding: Tensor  # (questions, entities)

    @staticmethod
    def of(examiner: Examiner, step: int, entities: Array) -> "Shortlist":
        """`entities` are distinct and sorted."""
        scores = embedding_scores(examiner.model, examiner.graph, entities, step)
        best, columns = scores.topk(min(FROM_EMBEDDING, scores.shape[1]))
        answers = columns.masked_fill(best.isinf(), support.OPEN).cpu().numpy()
        asked = np.repeat(entities, answers.shape[1])
        candidates = examiner.examine(step, asked, answers.ravel(), FROM_RULES)
        return Shortlist(candidates, np.searchsorted(entities, candidates.entities), scores.cpu())

    def features(self, practice: bool = False) -> Tensor:
        """The candidates' own, and how each stands against the best for its question.

        `practice` marks questions that may differ from the user's, so that the network can tell.
        """
        candidates = self.candidates
        scores = self.embedding[self.rows, candidates.answers].numpy()
        rules = np.log(candidates.rule_scores() + 1e-3)
        frame = pl.DataFrame({"row": self.rows, "embedding": scores, "rules": rules})
        each = pl.col("embedding", "rules")
        standing = frame.select(
            (each - each.max().over("row")).name.suffix("_gap"),
            each.rank(descending=True).over("row").log(),
            practice=practice,
        )
        return torch.cat([candidates.features, standing.cast(pl.Float32).to_torch()], 1)

    def mixture_parts(self, paper: bool) -> tuple[Array, Array]:
        """Each truth, in the direction asked, and rule score. The paper's is a sum of weights."""
        candidates = self.candidates
        truths = candidates.features[:, affinity.LOGIT].double().sigmoid().numpy()
        if not paper:
            return truths, candidates.rule_scores()
        # A weak rule, which is not grounded, has about a third of its confidence as its weight.
        figures = candidates.support.astype(np.float64)
        weights = figures[:, support.WEIGHTS] + figures[:, support.PATHS_ASKED + 3] / 3
        return truths, weights / (1 + weights)

    def spread(self, scores: Array, others: Tensor) -> Tensor:
        """(questions, entities): the candidates' scores, written over the `others`."""
        others[self.rows, self.candidates.answers] = torch.from_numpy(scores).to(others.dtype)
        return others


@dataclass(frozen=True)
class Ranker:
    network: Network | None = None
    eta: float = DEFAULT_ETA
    paper: bool = False

    def scores(self, shortlist: Shortlist, graph: Graph) -> Array:
        step = shortlist.candidates.step
        if self.network and graph.relation_sizes[step // 2]:
            return self.network.outputs(shortlist.features(), step).mean(1).numpy()
        truths, rules = shortlist.mixture_parts(self.paper)
        return (1 - self.eta) * truths + self.eta * rules

    def all_scores(self, shortlist: Shortlist, graph: Graph) -> Tensor:
        """(questions, entities). Below the candidates, the embedding keeps its own order."""
        scores = self.scores(shortlist, graph)
        lowest = np.zeros(len(shortlist.embedding))
        np.minimum.at(lowest, shortlist.rows, scores)
        shift = torch.from_numpy(lowest) - shortlist.embedding.amax(1).clamp(min=-1e4) - 1
        # Truths crowd below 1, where single precision would tie them.
        dtype = torch.from_numpy(scores).dtype
        return shortlist.spread(scores, shortlist.embedding + shift[:, None].to(dtype))


def _examples(
    examiner: Examiner, held_out: Graph, deadline: float
) -> Iterator[tuple[Shortlist, Array]]:
    """Shortlists for the held-out questions, with which of their candidates are right."""
    questions = questions_of(held_out.facts).select("step", "entity").unique(maintain_order=True)
    most = int(min(MOST_QUESTIONS, SCORES_FOR_FITTING / held_out.entities))
    questions = questions.sample(min(most, len(questions)), seed=0).sort("step", "entity")
    batches = [
        (group["step"][0], entities)
        for group in questions.partition_by("step")
        for entities in in_batches(group["entity"].to_numpy(writable=True), held_out)
    ]
    order = np.random.default_rng(0).permutation(len(batches))  # A deadline then favours no step.
    for step, entities in track([batches[n] for n in order], "examining held-out facts"):
        shortlist = Shortlist.of(examiner, step, entities)
        found = shortlist.candidates
        yield shortlist, held_out.holds(found.entities, step, found.answers)
        if time.monotonic() > deadline:
            return


def _padded(shortlist: Shortlist, right: Array, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """By question and place: the values, and which are right and wrong. Only answerable ones."""
    count = len(shortlist.embedding)
    places, _ = expand(np.zeros(count, np.int64), np.bincount(shortlist.rows, minlength=count))
    answerable = torch.from_numpy(np.bincount(shortlist.rows, right, count) > 0)
    padded = []
    for column in (values, torch.from_numpy(right), torch.from_numpy(~right)):
        padded.append(column.new_zeros(count, PLACES, *column.shape[1:]))
        padded[-1][shortlist.rows, places] = column
    return padded[0][answerable], padded[1][answerable], padded[2][answerable]


def fit_mixture(examiner: Examiner, held_out: Graph, paper: bool, deadline: float) -> Ranker:
    """The `eta` under which the held-out answers have the best reciprocal rank."""
    merits = torch.zeros(len(ETAS))
    for shortlist, is_right in _examples(examiner, held_out, deadline):
        parts = torch.from_numpy(np.column_stack(shortlist.mixture_parts(paper)))
        parts, right, wrong = _padded(shortlist, is_right, parts)
        rows, places = right.nonzero().T
        for n, eta in enumerate(ETAS):
            scores = (1 - eta) * parts[rows, :, 0] + eta * parts[rows, :, 1]
            above = (scores - scores.gather(1, places[:, None])).sign() + 1
            merits[n] += (1 / (1 + (above * wrong[rows]).sum(1) / 2)).sum()
    return Ranker(eta=ETAS[int(merits.argmax())] if merits.any() else DEFAULT_ETA, paper=paper)


def ranking_examples(
    examiner: Examiner, held_out: Graph, deadline: float, practice: bool = False
) -> list[Example]:
    examples = []
    for shortlist, right in _examples(examiner, held_out, deadline):
        padded = _padded(shortlist, right, shortlist.features(practice).half())
        examples.append((*padded, torch.full((len(padded[0]),), shortlist.candidates.step)))
    return examples


def fit_ranker(examples: list[Example], steps: int, seed: int, deadline: float) -> Ranker:
    """Softmax over each question's candidates. Its right answers do not compete."""
    features, right, wrong, step = map(torch.cat, zip(*examples, strict=True))
    examples.clear()
    if len(features) < 20:
        return Ranker()
    network = Network(features.shape[2], steps)

    def losses(chosen: Tensor) -> Tensor:
        scores = network(features[chosen].float(), step[chosen])
        rivals = scores.masked_fill(~wrong[chosen, :, None], -1e4).logsumexp(1, keepdim=True)
        return (torch.nn.functional.softplus(rivals - scores) * right[chosen, :, None]).sum(1)

    some = slice(None, None, len(features) // 1000 + 1)
    sample = features[some][(right | wrong)[some]].float()
    batch, epochs = min(64, len(features) // 8 + 1), min(16, 6 + 50_000 // len(features))
    network.fit(sample, len(features), losses, batch, epochs, seed, deadline)
    return Ranker(network)
