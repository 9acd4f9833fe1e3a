"""Each hand-written piece of the E-step, against PyTorch's own way to the same numbers."""

import copy
import dataclasses

import pytest
import torch

from kgsql.learning.e_step import EStep
from kgsql.learning.formulas import Problem
from kgsql.learning.hyperparameters import Hyperparameters
from kgsql.learning.losses import sampled_softmax
from kgsql.learning.negatives import Negatives
from kgsql.learning.optimiser import Adagrad
from kgsql.learning.training import new_model
from kgsql.progress import NEVER
from kgsql.settings import Settings

ENTITIES = 40


def random_model(name="complex", spread=1.0):
    model, random = new_model(Settings(model=name, device="cpu"), ENTITIES, 2, 8), torch.Generator()
    model.entities.normal_(std=spread, generator=random.manual_seed(1))
    model.relations.data.normal_(generator=random)
    return model


def skewed_facts():
    draws = torch.rand(400, 3, generator=torch.Generator().manual_seed(0)) ** 2
    facts = (draws * torch.tensor([ENTITIES - 1, 2, ENTITIES - 1]) + torch.tensor([1, 0, 1])).long()
    return facts[facts[:, 0] != facts[:, 2]]


@pytest.mark.parametrize("name", ["complex", "transe"])
@torch.no_grad()
def test_the_sampled_loss_estimates_the_full_softmax(name):
    model, facts, random = random_model(name, 0.4), skewed_facts(), torch.Generator().manual_seed(0)
    negatives = Negatives(Problem.of_facts(ENTITIES, 2, facts), 10)
    heads, relations, tails = facts[:20].T.contiguous()
    queries = model.query(model.entities[heads], 2 * relations)
    scores = model.all_scores(queries, model.entities)
    right, nothing = scores[range(20), tails], torch.full((20,), -1e30)
    partitions = torch.zeros(20)
    for _ in range(1500):
        drawn = negatives.draw(random)
        vectors = model.entities[torch.nn.functional.pad(drawn, (1, 0))]
        corrections, buffer = negatives.corrections[drawn], torch.zeros(0)
        losses = sampled_softmax(
            model, queries, tails, right, nothing, drawn, vectors, corrections, buffer
        )
        partitions += losses.exp() / 1500
    full = torch.nn.functional.cross_entropy(scores[:, 1:], tails - 1, reduction="none")
    torch.testing.assert_close(partitions.log(), full, atol=0.05, rtol=0)


def test_the_n3_gradient_agrees_with_autograd():
    model = random_model()
    vectors = model.entities.clone().requires_grad_()
    torch.view_as_complex(vectors.view(-1, 2)).abs().pow(3).sum().backward()
    torch.testing.assert_close(model.shrinkage(model.entities), vectors.grad)


def test_a_batch_is_penalised_by_the_n3_norm_of_its_facts():
    facts = skewed_facts()[:16]
    problem = Problem.of_facts(ENTITIES, 2, facts)
    chosen = Hyperparameters.choose(Settings(), len(facts), ENTITIES)

    def gradients(penalty):
        step = EStep(random_model(), dataclasses.replace(chosen, penalty=penalty))
        total = torch.zeros(ENTITIES, 8)
        step.optimiser.step = lambda parts: [total.index_add_(0, r, v.grad) for r, v in parts]
        step.epoch(
            problem, None, (facts[:0], torch.zeros(0)), torch.Generator().manual_seed(0), NEVER
        )
        return total, step.model.relations.grad

    model = random_model()
    entities, relations = model.entities.requires_grad_(), model.relations
    # Each of a fact's two questions has both entities, and one direction of the relation.
    used = [
        entities[facts[:, [0, 2, 0, 2]]],
        relations[2 * facts[:, 1]],
        relations[2 * facts[:, 1] + 1],
    ]
    sum(torch.view_as_complex(x.reshape(-1, 2)).abs().pow(3).sum() for x in used).backward()
    added = [one - none for one, none in zip(gradients(1.0), gradients(0.0), strict=True)]
    torch.testing.assert_close(added, [entities.grad, relations.grad], atol=1e-3, rtol=1e-4)


def test_the_optimiser_is_adagrad():
    model, random = random_model(), torch.Generator().manual_seed(2)
    twin = copy.deepcopy(model)
    ours = Adagrad(model, 0.3)
    theirs = torch.optim.Adagrad([*twin.parameters(), twin.entities.requires_grad_()], 0.3)
    for _ in range(5):
        rows = torch.randint(ENTITIES, (12,), generator=random)
        vectors = model.entities[rows]
        # With one size for all its numbers, an entity's shared sum is that of each number.
        vectors.grad = torch.randn(12, 1, generator=random) * torch.tensor([1.0, -1.0] * 4)
        twin.entities.grad = torch.zeros(ENTITIES, 8).index_add_(0, rows, vectors.grad)
        for mine, other in zip(model.parameters(), twin.parameters(), strict=True):
            mine.grad = torch.randn(mine.shape, generator=random)
            other.grad = mine.grad.clone()
        ours.step([(rows, vectors)])
        theirs.step()
    torch.testing.assert_close(model.state_dict(), twin.state_dict())
