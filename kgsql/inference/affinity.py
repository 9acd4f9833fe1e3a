"""What the embedding says about pairs of entities, from both ends."""

import functools

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kgsql.inference.caching import remembered
from kgsql.inference.sides import Sides
from kgsql.learning.models import Model
from kgsql.store.graph import Array, expand, find

SHARE, MARGIN, LOGIT, LIKENESS = range(4)  # The columns of each end.
BACKWARD = 4  # Where those of the answer's end start.
KNOWN_ANSWERS_AVERAGED = 16
CACHED_SCORES = 500_000  # Batches this small stay in the processor's cache.


class Affinity:
    """Scores are compared within a bounded pool, so no question costs a pass over all entities."""

    def __init__(self, model: Model, sides: Sides) -> None:
        self.model, self.sides, self.graph = model, sides, sides.graph
        self._pool_vectors = remembered(self._vectors_of_pool, 16)
        entities = self.graph.entities
        self._partitions = functools.lru_cache(max(4, 20_000_000 // entities))(
            lambda step: np.full(entities, np.nan, np.float32)
        )

    @torch.no_grad()
    def best_answers(self, step: int, entities: Array, count: int) -> tuple[Array, Array]:
        """Each entity's best answers in the pool that are not known, as two flat columns."""
        pool, partitions = self.sides.pool(step), self._partitions(step)
        asked, answers = [entities[:0]], [pool[:0]]
        size = max(CACHED_SCORES // len(pool), 128)
        for start in range(0, len(entities), size):
            batch = entities[start : start + size]
            scores = self.model.all_scores(self._queries(step, batch), self._pool_vectors(step))
            edges, rows = expand(*self.graph.fans_of(batch, step))
            pooled, columns = find(pool, self.graph.edges.targets[edges])
            scores[rows[pooled], columns[pooled]] = -torch.inf
            if count:
                best, columns = (x.cpu().numpy() for x in scores.topk(min(count, len(pool))))
                asked.append(batch[np.isfinite(best).nonzero()[0]])
                answers.append(pool[columns[np.isfinite(best)]])
            highest = scores.amax(1, keepdim=True).clamp(min=-1e4)
            totals = scores.sub_(highest).clamp_(min=-50).exp_().sum(1)  # Denormals are slow.
            partitions[batch] = (totals.log() + highest[:, 0]).cpu().numpy()
        return np.concatenate(asked), np.concatenate(answers)

    @torch.no_grad()
    def columns(self, step: int, entities: Array, answers: Array) -> Tensor:
        """(pairs, 11): four columns from each end, and the two vectors' cosine and lengths."""
        ends = self._end(step, entities), self._end(step ^ 1, answers)
        size = CACHED_SCORES // self.model.entities.shape[1] // 2
        parts = [self.model.entities.new_zeros(0, 11)]
        for start in range(0, len(entities), size):
            part = slice(start, start + size)
            vectors = self._vectors(answers[part]), self._vectors(entities[part])
            lengths = [vector.norm(dim=1) + 1e-12 for vector in vectors]
            columns = []
            for end, other, length in zip(ends, vectors, lengths, strict=True):
                places, queries, centres, partitions, known_scores = end
                rows = places[part]
                queries = queries.index_select(0, rows)
                scores = self.model.pair_scores(queries, other)
                columns += [
                    (scores - partitions[rows]).clamp(-25, 3),
                    (scores - known_scores[rows]).nan_to_num(0),
                    self.model.logits(queries, scores),
                    torch.linalg.vecdot(centres.index_select(0, rows), other) / length,
                ]
            columns.append(torch.linalg.vecdot(*vectors) / (lengths[0] * lengths[1]))
            columns += [(length + 1e-3).log() for length in lengths]
            parts.append(torch.stack(columns, 1))
        return torch.cat(parts).cpu()

    def _end(self, step: int, asked: Array) -> tuple[Tensor, ...]:
        """Each pair's place among the distinct questions, and what is known of each of those."""
        entities, places = np.unique(asked, return_inverse=True)
        partitions = self._partitions(step)
        self.best_answers(step, entities[np.isnan(partitions[entities])], 0)
        starts, sizes = self.graph.fans_of(entities, step)
        taken = sizes.clip(max=KNOWN_ANSWERS_AVERAGED)
        nth, owners = expand(np.zeros_like(taken), taken)
        known = self.graph.edges.targets[starts[owners] + nth * sizes[owners] // taken[owners]]
        centres = functional.embedding_bag(
            self._rows(known), self.model.entities, self._rows(np.cumsum(taken) - taken)
        )
        queries = self._queries(step, entities)
        known_scores = self.model.pair_scores(queries, centres)
        return (
            self._rows(places),
            queries,
            functional.normalize(centres),
            torch.from_numpy(partitions[entities]).to(queries.device),
            known_scores.masked_fill(self._rows(sizes) == 0, torch.nan),
        )

    def _queries(self, step: int, entities: Array) -> Tensor:
        return self.model.query(self._vectors(entities), self._rows(np.full(len(entities), step)))

    def _vectors_of_pool(self, step: int) -> Tensor:
        return self._vectors(self.sides.pool(step))

    def _vectors(self, entities: Array) -> Tensor:
        return self.model.entities.index_select(0, self._rows(entities))

    def _rows(self, rows: Array) -> Tensor:
        return torch.tensor(rows, dtype=torch.long, device=self.model.entities.device)
