"""What the embedding says about pairs of entities, from both ends."""

import functools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kgsql.features.block import Block, Context, Pairs, Questions, State, from_both_ends
from kgsql.graph.arrays import Array, expand, find, in_slices
from kgsql.graph.caching import remembered
from kgsql.graph.directions import reverse
from kgsql.graph.graph import Graph
from kgsql.graph.vocabulary import NO_TAIL
from kgsql.learning.models import Model

KNOWN_ANSWERS_AVERAGED = 16
CACHED_SCORES = 500_000  # Batches this small stay in the processor's cache.
SCORES_AT_ONCE = 4_000_000


def in_batches(entities: Array, graph: Graph) -> list[Array]:
    """So many questions at a time that their scores for every entity fit in memory."""
    return in_slices(entities, max(SCORES_AT_ONCE // graph.entities, 16))


def rule_out(scores: Tensor, graph: Graph, directed: Array | int, entities: Array) -> Tensor:
    """Give each question's answers in the graph the lowest score."""
    scores[graph.answers(entities, directed)] = -torch.inf
    return scores


@torch.no_grad()
def all_scores(model: Model, graph: Graph, directed: Array | int, entities: Array) -> Tensor:
    """(questions, entities), with the known answers ruled out."""
    scores = model.all_scores(_queries(model, directed, entities), model.entities)
    scores[:, NO_TAIL] = -torch.inf
    return rule_out(scores, graph, directed, entities)


class _End(NamedTuple):
    """The distinct questions at one end of some pairs."""

    places: Tensor  # The question of each pair.
    queries: Tensor
    centres: Tensor  # The direction of its known answers.
    log_partitions: Tensor
    known_scores: Tensor


class EmbeddingFeatures(Block):
    """Scores are compared within a bounded pool, so no triple costs a pass over all entities."""

    name = "embedding"
    columns = (
        *from_both_ends(("log_share", "margin_over_known", "logit", "likeness_to_known")),
        "cosine",
        "answer_log_length",
        "asked_log_length",
    )
    transductive = columns

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self.model, self.pool = context.embedding, context.statistics.pool
        self._pool_vectors = remembered(self._vectors_of_pool, 16)
        entities = self.graph.entities
        self._log_partitions = functools.lru_cache(max(4, 20_000_000 // entities))(
            lambda directed: np.full(entities, np.nan, np.float32)
        )

    def propose(self, questions: Questions, pairs: Pairs) -> Pairs:
        """A thorough search scores every entity, and leaves those scores in the memo."""
        directed, entities = questions.directed, questions.entities
        if not questions.thorough:
            return pairs.joined(*self._best_in_pool(directed, entities, questions.count))
        scores = all_scores(self.model, self.graph, directed, entities).cpu()
        questions.memo[self.name] = scores
        rows, answers = _best(scores, questions.count)
        return pairs.joined(entities[rows], answers)

    @torch.no_grad()
    def extract(self, pairs: Pairs) -> Tensor:
        model, entities, answers = self.model, pairs.entities, pairs.answers
        ends = self._end(pairs.directed, entities), self._end(reverse(pairs.directed), answers)
        size = CACHED_SCORES // model.entities.shape[1] // 2
        parts = [model.entities.new_zeros(0, len(self.columns))]
        for start in range(0, len(entities), size):
            part = slice(start, start + size)
            vectors = _vectors(model, answers[part]), _vectors(model, entities[part])
            lengths = [vector.norm(dim=1) + 1e-12 for vector in vectors]
            columns = []
            for end, other, length in zip(ends, vectors, lengths, strict=True):
                rows = end.places[part]
                queries = end.queries.index_select(0, rows)
                scores = model.pair_scores(queries, other)
                columns += [
                    (scores - end.log_partitions[rows]).clamp(-25, 3),
                    (scores - end.known_scores[rows]).nan_to_num(0),
                    model.logits(queries, scores),
                    torch.linalg.vecdot(end.centres.index_select(0, rows), other) / length,
                ]
            columns.append(torch.linalg.vecdot(*vectors) / (lengths[0] * lengths[1]))
            columns += [(length + 1e-3).log() for length in lengths]
            parts.append(torch.stack(columns, 1))
        return torch.cat(parts).cpu()

    @torch.no_grad()
    def _best_in_pool(self, directed: int, entities: Array, count: int) -> tuple[Array, Array]:
        """Each entity's best answers that are not known. It notes their partition on the way."""
        pool, log_partitions = self.pool(directed), self._log_partitions(directed)
        asked, answers = [entities[:0]], [pool[:0]]
        for batch in in_slices(entities, max(CACHED_SCORES // len(pool), 128)):
            queries = _queries(self.model, directed, batch)
            scores = self.model.all_scores(queries, self._pool_vectors(directed))
            rows, known = self.graph.answers(batch, directed)
            pooled, columns = find(pool, known)
            scores[rows[pooled], columns[pooled]] = -torch.inf
            if count:
                rows, columns = _best(scores, count)
                asked.append(batch[rows])
                answers.append(pool[columns])
            highest = scores.amax(1, keepdim=True).clamp(min=-1e4)
            totals = scores.sub_(highest).clamp_(min=-50).exp_().sum(1)  # Denormals are slow.
            log_partitions[batch] = (totals.log() + highest[:, 0]).cpu().numpy()
        return np.concatenate(asked), np.concatenate(answers)

    def _end(self, directed: int, asked: Array) -> _End:
        model, log_partitions = self.model, self._log_partitions(directed)
        entities, places = np.unique(asked, return_inverse=True)
        self._best_in_pool(directed, entities[np.isnan(log_partitions[entities])], 0)
        starts, sizes = self.graph.answer_ranges(entities, directed)
        taken = sizes.clip(max=KNOWN_ANSWERS_AVERAGED)
        nth, owners = expand(np.zeros_like(taken), taken)
        known = self.graph.edges.targets[starts[owners] + nth * sizes[owners] // taken[owners]]
        centres = functional.embedding_bag(
            _rows(model, known), model.entities, _rows(model, np.cumsum(taken) - taken)
        )
        queries = _queries(model, directed, entities)
        return _End(
            _rows(model, places),
            queries,
            functional.normalize(centres),
            torch.from_numpy(log_partitions[entities]).to(queries.device),
            model.pair_scores(queries, centres).masked_fill(_rows(model, sizes) == 0, torch.nan),
        )

    def _vectors_of_pool(self, directed: int) -> Tensor:
        return _vectors(self.model, self.pool(directed))


def _best(scores: Tensor, count: int) -> tuple[Array, Array]:
    """The rows and columns of each row's highest scores that are not ruled out."""
    best, columns = (x.cpu().numpy() for x in scores.topk(min(count, scores.shape[1])))
    return np.isfinite(best).nonzero()[0], columns[np.isfinite(best)]


def _queries(model: Model, directed: Array | int, entities: Array) -> Tensor:
    return model.query(_vectors(model, entities), _rows(model, np.full(len(entities), directed)))


def _vectors(model: Model, entities: Array) -> Tensor:
    return model.entities.index_select(0, _rows(model, entities))


def _rows(model: Model, rows: Array) -> Tensor:
    return torch.tensor(rows, dtype=torch.long, device=model.entities.device)
