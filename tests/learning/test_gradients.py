"""Each hand-written piece of the E-step, against PyTorch's own way to the same numbers."""

import copy
import dataclasses

import pytest
import torch
from torch.nn.functional import cross_entropy

from kgsql.learning.batches import MOST_ANSWERS, Minibatch, OpenFormulas, Questions
from kgsql.learning.e_step import EStep
from kgsql.learning.formulas import Problem
from kgsql.learning.hyperparameters import Hyperparameters
from kgsql.learning.losses import sampled_softmax
from kgsql.learning.models import MODELS
from kgsql.learning.negatives import Negatives
from kgsql.learning.optimiser import Adagrad
from kgsql.learning.training import new_model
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


def questions_of(facts, truths=None):
    truths = torch.ones(len(facts)) if truths is None else truths
    return Questions.of(facts, truths, 2, torch.Generator().manual_seed(0))


def spelt_out(questions):
    """The entity and the directed relation of each answer's question."""
    sizes = questions.offsets.diff()
    return questions.entities.repeat_interleave(sizes), questions.directed.repeat_interleave(sizes)


def test_the_batches_ask_each_fact_once_from_each_end():
    facts = skewed_facts()
    truths = torch.arange(len(facts)) / 512
    questions, asked = questions_of(facts, truths), []
    for part in (questions.part(n, 7) for n in range(7)):
        columns = *spelt_out(part), part.answers, part.truths
        asked += zip(*(column.tolist() for column in columns), strict=True)
    rows = list(zip(facts.tolist(), truths.tolist(), strict=True))
    expected = [(h, 2 * r, t, x) for (h, r, t), x in rows]
    expected += [(t, 2 * r + 1, h, x) for (h, r, t), x in rows]
    assert sorted(asked) == sorted(expected)
    assert questions.offsets.diff().max() == MOST_ANSWERS


@pytest.mark.parametrize("name", ["complex", "transe"])
@torch.no_grad()
def test_the_sampled_loss_estimates_the_full_softmax(name):
    model, facts, random = random_model(name, 0.4), skewed_facts(), torch.Generator().manual_seed(0)
    negatives, vectors = Negatives(Problem.of_facts(ENTITIES, 2, facts), 10), model.entities
    questions = questions_of(facts[:2])
    for one in (questions.part(n, 4) for n in range(4)):
        query = model.query(vectors[one.entities], one.directed)
        losses = [
            sampled_softmax(
                model, query, one, drawn, negatives.corrections[drawn], vectors, vectors.clone()
            ).loss
            for drawn in negatives.draw(300, random)
        ]
        full = cross_entropy(model.all_scores(query, vectors[1:]), one.answers - 1)
        torch.testing.assert_close(torch.stack(losses).exp().mean().log(), full, atol=0.05, rtol=0)


def complex_moduli(vectors):
    return torch.view_as_complex(vectors.reshape(-1, 2)).abs()


@pytest.mark.parametrize("name", MODELS)
def test_a_batchs_gradients_agree_with_autograd_on_the_textbook_loss(name):
    """With every entity drawn, the softmax is the full one. One fact is a loop."""
    random = torch.Generator().manual_seed(3)
    facts = torch.cat([skewed_facts().unique(dim=0)[::3], torch.tensor([[5, 1, 5]])])
    questions = questions_of(facts, torch.rand(len(facts), generator=random))
    triples = torch.randint(1, ENTITIES, (6, 2, 3), generator=random) % torch.tensor([99, 2, 99])
    formulas = OpenFormulas(
        torch.rand(6, generator=random), torch.ones(6, 1), torch.full((6, 1), torch.nan), triples
    )
    negatives = torch.arange(ENTITIES), torch.zeros(ENTITIES)
    batch = Minibatch(questions, formulas, triples[:, 0], *negatives, torch.arange(4))
    chosen = Hyperparameters.choose(Settings(), len(facts), ENTITIES)
    step = EStep(random_model(name, 0.5), dataclasses.replace(chosen, penalty=0.1, relation_loss=0))
    rows, gradients, (loss, energy) = step.gradients(batch, scale=False)

    model = random_model(name, 0.5)
    vectors, (asked, directed) = model.entities.requires_grad_(), spelt_out(questions)
    scores = model.all_scores(model.query(vectors[asked], directed), vectors[1:])
    false, concluded = (
        model.truth_logits(vectors[h], r, vectors[t]).sigmoid()
        for h, r, t in triples.permute(1, 2, 0)
    )
    plain_loss = cross_entropy(scores, questions.answers - 1, reduction="none") @ questions.truths
    plain_loss = plain_loss - (1 - false).log().sum()
    plain_energy = (1 - concluded) @ formulas.weights
    used = [vectors[asked], vectors[questions.answers]]
    used = torch.cat(used + [model.relations[directed]] * (not model.by_distance))
    cubed = name in ("complex", "rotate")
    penalty = complex_moduli(used).pow(3).sum() if cubed else used.square().sum() / 2
    (plain_loss + 3 * plain_energy + 0.1 * penalty).backward()

    torch.testing.assert_close([loss, energy], [plain_loss, plain_energy], atol=1e-3, rtol=1e-4)
    ours = {"entities": torch.zeros(ENTITIES, 8).index_add_(0, rows, gradients)}
    ours |= {n: p.grad for n, p in step.model.named_parameters() if n != "scale_and_bias"}
    plain = {name: getattr(model, name).grad for name in ours}
    torch.testing.assert_close(ours, plain, atol=1e-3, rtol=1e-4)
    assert step.model.scale_and_bias.grad is None


def test_the_optimiser_is_adagrad():
    model, random = random_model(), torch.Generator().manual_seed(2)
    twin = copy.deepcopy(model)
    ours = Adagrad(model, 0.3)
    theirs = torch.optim.Adagrad([*twin.parameters(), twin.entities.requires_grad_()], 0.3)
    for _ in range(5):
        rows = torch.randperm(ENTITIES, generator=random)[:12]
        # With one size for all its numbers, an entity's shared sum is that of each number.
        gradients = torch.randn(12, 1, generator=random) * torch.tensor([1.0, -1.0] * 4)
        twin.entities.grad = torch.zeros(ENTITIES, 8).index_add_(0, rows, gradients)
        for mine, other in zip(model.parameters(), twin.parameters(), strict=True):
            mine.grad = torch.randn(mine.shape, generator=random)
            other.grad = mine.grad.clone()
        ours.step(rows, gradients)
        theirs.step()
    torch.testing.assert_close(model.state_dict(), twin.state_dict())
