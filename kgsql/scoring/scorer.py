"""The one probability of a triple, and the one order of a question's answers. It works on rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import polars as pl
import torch
from torch import Tensor

from kgsql.features.block import Pairs
from kgsql.features.lanes import Batch, by_relation
from kgsql.graph.arrays import Array, find
from kgsql.graph.directions import relation_of
from kgsql.graph.graph import Graph
from kgsql.graph.vocabulary import ROWS
from kgsql.scoring.beliefs import BELIEFS, Beliefs
from kgsql.scoring.candidates import Shortlist
from kgsql.scoring.joint import LEAST_MOVE, MOVES, Solution, review_moves
from kgsql.scoring.limits import allowance, kinds_against, question_ends
from kgsql.scoring.logic import Logic

T = TypeVar("T")

LIKELY = 0.1  # From here up, probability orders a question's answers. Below, the reranker is surer.
CHECKED = 5  # So many of the reranker's best answers are asked for their probability.

NO_SOLUTION = Solution(BELIEFS.to_frame(), MOVES.to_frame())


@dataclass(frozen=True)
class Ranking:
    """(questions, entities) for each way to order them, with the known answers ruled out."""

    shortlist: Shortlist
    joint: Tensor
    checked: pl.DataFrame  # The triples whose `probability` it has looked at.

    def all_scorers(self) -> dict[str, Tensor]:
        embedding = self.shortlist.embedding
        unsupported = torch.zeros_like(embedding).masked_fill_(embedding.isinf(), -torch.inf)
        rules = self.shortlist.spread(self.shortlist.candidates.rules.scores(), unsupported)
        return {"joint": self.joint, "rules": rules, "embedding": embedding}


@dataclass
class Scorer:
    """A triple outside the `solution` joins the field with all the others held fixed."""

    beliefs: Beliefs
    logic: Logic
    solution: Solution = NO_SOLUTION
    # Gives the `oppositions` to some triples, among the likely ones.
    oppose: Callable[[pl.DataFrame, pl.DataFrame], pl.DataFrame] | None = None
    # Gives what the solution still lacks for some relations.
    solve: Callable[[Array], Solution | None] = lambda relations: None

    @property
    def graph(self) -> Graph:
        return self.beliefs.graph

    def solved(self, relations: Array) -> Solution:
        """The solution, once it covers these relations."""
        if more := self.solve(relations):
            old = self.solution
            self.solution = Solution(
                pl.concat([old.triples, more.triples.select(BELIEFS.names()).cast(BELIEFS)]),
                pl.concat([old.moves, more.moves.cast(MOVES)]),
            )
            for cached in ("_solved", "_solved_keys", "_likely"):
                vars(self).pop(cached, None)
        return self.solution

    def score(self, triples: pl.DataFrame) -> Solution:
        """`BELIEFS` for each distinct triple with its final `probability`, and what moved it."""
        triples = triples.select(ROWS).unique()
        self.solved(triples["relation_row"].unique().to_numpy())
        solved, at = find(self._solved_keys, self.graph.keys_of(triples))
        late = self.beliefs.of_triples(triples.filter(~solved))
        probabilities, moves = self._join(late.select(ROWS), late["probability"].to_numpy())
        stored = self._solved[at[solved]]
        return Solution(
            pl.concat([stored, late.with_columns(probability=probabilities)]),
            pl.concat([self.solution.moves.join(stored, ROWS, "semi"), review_moves(late), *moves]),
        )

    def each(self, job: Callable[[Batch], T], batches: list[Batch]) -> Iterator[T]:
        """The results of a job that ranks. Only one thread at a time may use the database."""
        self.solved(relation_of(np.array([directed for directed, _ in batches], int)))
        return map(job, batches) if self.oppose else by_relation(job, batches)

    def rank(self, directed: int, entities: Array) -> Ranking:
        """`entities` are distinct and sorted."""
        self.solved(np.array([relation_of(directed)]))
        shortlist = Shortlist.of(self.beliefs.extractor, directed, entities)
        scores = self.beliefs.reranker.scores(shortlist.candidates)
        if self.oppose or len(self.logic.rooms) > 1:  # What breaks a constraint gives way.
            kept, _ = self._join(shortlist.candidates.pairs.triples(), np.ones(len(scores)), True)
            scores = scores + np.log(kept + 1e-9).astype(scores.dtype)
        joint = shortlist.above_the_rest(scores)
        checked = NO_SOLUTION.triples
        if not self.beliefs.reranker.paper:
            checked = self._put_likely_first(joint, shortlist, scores, entities)
        return Ranking(shortlist, joint, checked.select(*ROWS, "probability"))

    def _put_likely_first(
        self, joint: Tensor, shortlist: Shortlist, scores: Array, entities: Array
    ) -> pl.DataFrame:
        pairs = shortlist.candidates.pairs
        order = np.lexsort([-scores, shortlist.rows])
        places = np.arange(len(order)) - np.searchsorted(shortlist.rows, shortlist.rows[order])
        best = order[places < CHECKED]
        rows, answers = self._likely.answers(entities, pairs.directed)
        asked = Pairs.of(pairs.directed, entities[rows], answers)
        asked = asked.joined(pairs.entities[best], pairs.answers[best])
        scored = asked.triples().join(
            self.score(asked.triples()).triples, ROWS, maintain_order="left"
        )
        probabilities = scored["probability"].to_numpy()
        likely = probabilities >= LIKELY
        rows, answers = np.searchsorted(entities, asked.entities[likely]), asked.answers[likely]
        highest = np.zeros(len(entities))
        np.maximum.at(highest, shortlist.rows, scores)
        now = joint[rows, answers]
        # Equal probabilities, such as a rule gives all its conclusions, keep the reranker's order.
        order = np.lexsort([now.numpy(), probabilities[likely], rows])
        places = np.empty(len(order), np.int64)
        places[order] = np.arange(len(order)) - np.searchsorted(rows, rows[order])
        raised = torch.from_numpy(highest[rows] + 1 + places).to(joint.dtype)
        joint[rows, answers] = torch.where(now.isinf(), now, raised)
        return scored

    def _join(
        self, triples: pl.DataFrame, probabilities: Array, only_constraints: bool = False
    ) -> tuple[Array, list[pl.DataFrame]]:
        """Each limit allows so much, and the least of those is the probability."""
        wanted, moves = probabilities, []
        for cause, rule_ids, room, strengths in self._limits(triples, wanted, only_constraints):
            allowed = allowance(room, wanted, strengths)
            lowered = allowed < probabilities * (1 - LEAST_MOVE)
            probabilities = np.where(lowered, allowed, probabilities)
            if lowered.any():
                move = triples.with_columns(
                    cause=pl.lit(cause), rule_id=rule_ids, probability=probabilities, facts=None
                )
                moves.append(move.filter(lowered).with_columns(pl.col("rule_id").replace(0, None)))
        return probabilities, [move.cast(MOVES) for move in moves]

    def _limits(
        self, triples: pl.DataFrame, wanted: Array, only_constraints: bool
    ) -> Iterator[tuple[str, Array, Array, Array]]:
        """The cause, the rule, the room that is left, and the strength."""
        zeros = np.zeros(len(triples))
        if not only_constraints:
            regularities = self.beliefs.extractor.context.regularities
            for cause, _, strengths in kinds_against(regularities, triples):
                yield cause, zeros, zeros, strengths
        for rooms in self.logic.rooms[only_constraints:]:
            for entities, directed in question_ends(triples):
                taken = sum(g.answer_counts(entities, directed) for g in (self.graph, self._likely))
                room = rooms.sizes[directed] - taken
                yield "room", rooms.rule_ids[directed], room, rooms.strengths[directed]
        if self.oppose and len(triples):
            found = self.oppose(triples, self.solution.triples)
            origin, room, strengths = (found[c].to_numpy() for c in ("origin", "room", "strength"))
            found = found.with_columns(allowed=allowance(room, wanted[origin], strengths))
            firmest = found.sort("allowed", "rule_id").unique("origin", keep="first")
            columns = np.zeros((3, len(triples)))
            columns[:, firmest["origin"]] = (
                firmest.select("rule_id", "room", "strength").to_numpy().T
            )
            yield "constraint", columns[0], columns[1], columns[2]

    @cached_property
    def _solved(self) -> pl.DataFrame:
        return self.solution.triples.sort(ROWS)

    @cached_property
    def _solved_keys(self) -> Array:
        return self.graph.keys_of(self._solved)

    @cached_property
    def _likely(self) -> Graph:
        return Graph(self.graph.vocabulary, self._solved.select(*ROWS, truth="probability"))
