import numpy as np
import pytest
import torch

from kgsql.features.lanes import by_relation
from kgsql.scoring.reranker import KEPT, sampled_rivals


def test_sampled_rivals_stand_for_all_the_wrong_candidates():
    random = torch.Generator().manual_seed(0)
    scores = (2 * torch.randn(150, generator=random)).expand(3000, -1)
    right, wrong = (torch.arange(150).expand(3000, -1).ge(n) for n in (148, 10))
    wrong = wrong & ~right  # The first ten places are padding.
    places, weights = sampled_rivals(scores, right, wrong, random)
    assert places.shape[1] == KEPT
    assert right.gather(1, places).sum(1).eq(2).all()
    for values in (scores.exp(), torch.ones_like(scores)):
        estimate = (values.gather(1, places) * weights).sum(1).mean()
        assert float(estimate) == pytest.approx(float(values[0] @ wrong[0].float()), rel=0.03)


def test_lanes_keep_the_order_and_give_the_threads_back():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        batches = [(n % 6, np.arange(n + 1)) for n in range(12)]
        found = list(by_relation(lambda batch: (len(batch[1]), torch.get_num_threads()), batches))
        assert found == [(n + 1, 1) for n in range(12)]
        with pytest.raises(ZeroDivisionError):
            list(by_relation(lambda batch: 1 // (len(batch[1]) - 3), batches))
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)
