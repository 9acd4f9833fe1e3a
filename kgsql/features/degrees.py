"""How many facts the two entities have, and how usual the relation is for entities like them."""

import numpy as np
import torch
from torch import Tensor

from kgsql.features.block import Block, Pairs, Questions, from_both_ends
from kgsql.graph.directions import relation_of, reverse
from kgsql.graph.statistics import ENTITY_COLUMNS, RELATION_COLUMNS


class DegreeFeatures(Block):
    name = "degrees"
    columns = (*from_both_ends(ENTITY_COLUMNS), *RELATION_COLUMNS, "loop", "linked")

    def propose(self, questions: Questions, pairs: Pairs) -> Pairs:
        """The embedding cannot propose for new entities, so they get the usual answers."""
        new, directed = self.context.new, questions.directed
        asked = np.intersect1d(questions.entities, new)
        if not len(asked) or self.graph.vocabulary.unary[relation_of(directed)]:
            return pairs
        statistics = self.context.statistics
        usual = np.concatenate(
            [
                statistics.likeliest(directed, among, questions.count)
                for among in (statistics.pool(directed), new)
            ]
        )
        entities, answers = np.repeat(asked, len(usual)), np.tile(usual, len(asked))
        unknown = ~self.graph.holds(entities, directed, answers)
        return pairs.joined(entities[unknown], answers[unknown])

    def extract(self, pairs: Pairs) -> Tensor:
        statistics, directed = self.context.statistics, pairs.directed
        columns = (
            statistics.entity_columns(directed)[pairs.entities],
            statistics.entity_columns(reverse(directed))[pairs.answers],
            np.tile(statistics.relation_columns(directed), (len(pairs), 1)),
            pairs.entities == pairs.answers,
            statistics.linked(pairs.entities, pairs.answers),
        )
        return torch.from_numpy(np.column_stack(columns))
