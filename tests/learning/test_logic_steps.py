import math

import pytest
import torch

from kgsql.learning.formulas import FALSE, TRUE, Batch, Formulas, distance_to_satisfaction
from kgsql.learning.m_step import Mentions, gradient_terms

NAN = math.nan


def formulas_of(stated, rules, premises, conclusions):
    stated = torch.tensor([0.0, 1.0, *stated])
    atoms = torch.zeros(len(stated), 3, dtype=torch.int32)
    whole = Batch(*map(torch.as_tensor, (rules, premises, conclusions)))
    # One formula in a batch, the last first, so that nothing can rely on seeing all at once.
    batches = [whole.take(slice(n, n + 1)) for n in reversed(range(len(rules)))]
    return Formulas(atoms, stated, len(rules), lambda: batches)


def test_distances_worked_out_by_hand():
    premises = torch.tensor([[1.0, 1.0], [0.9, 0.8], [0.5, 0.4], [1.0, 0.7]])
    conclusions = torch.tensor([[0.25, 0.0], [0.3, 0.1], [0.0, 0.0], [0.0, 0.0]])
    distances = distance_to_satisfaction(premises, conclusions)
    assert distances.tolist() == pytest.approx([0.75, 0.3, 0.0, 0.7])


@pytest.mark.parametrize("seed", range(5))
def test_the_gradient_agrees_with_numerical_integration(seed):
    random = torch.Generator().manual_seed(seed)
    premises = torch.randint(TRUE, 8, (14, 2), generator=random)
    conclusions = torch.randint(2, 8, (14, 2), generator=random)
    conclusions[::2, 1] = conclusions[::5, 0] = FALSE
    rules = torch.randint(3, (14,), generator=random)
    formulas = Batch(rules, premises, conclusions)
    truths = torch.cat([torch.tensor([0.0, 1.0]), torch.rand(6, generator=random)])
    weights = 2 * torch.rand(3, generator=random)

    def pseudo_log_likelihood(weights):
        total, grid = 0, torch.linspace(0, 1, 2001, dtype=torch.float64)
        for atom in range(2, 8):
            worlds = truths.double().repeat(len(grid) + 1, 1)
            worlds[1:, atom] = grid
            falsity = (1 - worlds[:, premises]).sum(2)
            energies = (1 - worlds[:, conclusions].sum(2) - falsity).relu() @ weights[rules]
            total += -energies[0] - torch.trapezoid((-energies[1:]).exp(), grid).log()
        return total

    nudges, at = 1e-5 * torch.eye(3, dtype=torch.float64), weights.double()
    slopes = [
        (pseudo_log_likelihood(at + n) - pseudo_log_likelihood(at - n)) / 2e-5 for n in nudges
    ]
    mentions = Mentions.of(formulas, premises > TRUE, conclusions > TRUE)
    terms = gradient_terms(formulas, mentions, truths, weights)
    ours = torch.zeros(3).index_add_(0, rules[mentions.formulas], terms)
    assert ours.tolist() == pytest.approx([float(slope) for slope in slopes], abs=3e-3)


def test_a_derivation_is_as_strong_as_its_weakest_part():
    # Atom 2 is known at 0.9. Rule 0 gives 3, rule 1 gives 4 from 3, and 5 only supports itself.
    formulas = formulas_of([0.9, NAN, NAN, NAN], [0, 1, 0], [[2], [3], [5]], [[3], [4], [5]])
    strengths = formulas.strengths(torch.tensor([1.0, 0.2]))
    assert strengths[3:].tolist() == pytest.approx([0.9, 1 - math.exp(-0.6), 0])


def test_the_energy_samples_only_formulas_that_the_embedding_can_change():
    # Rule 0 has no derived atom, and rule 1 holds whatever the truth of atom 3.
    formulas = formulas_of(
        [1.0, NAN], [0, 1, *[2] * 400], [[2], [3], *[[2]] * 400], [[2], [2], *[[3]] * 400]
    )
    random = torch.Generator().manual_seed(0)
    assert formulas.sample_open(1000, random).rules.tolist() == [2] * 400
    assert 70 < len(formulas.sample_open(100, random).rules) < 130
