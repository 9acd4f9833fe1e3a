"""How many facts the two entities have, and how usual the relation is for entities like them."""

import numpy as np
import torch
from torch import Tensor

from kgsql.features.block import Block, Pairs, from_both_ends
from kgsql.graph.directions import reverse
from kgsql.graph.statistics import ENTITY_COLUMNS, RELATION_COLUMNS


class DegreeFeatures(Block):
    name = "degrees"
    columns = (*from_both_ends(ENTITY_COLUMNS), *RELATION_COLUMNS, "loop", "linked")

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
