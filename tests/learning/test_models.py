"""The contract that every embedding model keeps."""

import pytest
import torch

from kgsql.learning.formulas import Problem
from kgsql.learning.hyperparameters import Hyperparameters
from kgsql.learning.models import MODELS
from kgsql.learning.negatives import Negatives
from kgsql.learning.training import Trainer, new_model
from kgsql.settings import Settings

every_model = pytest.mark.parametrize("name", MODELS)


def random_model(name):
    model = new_model(Settings(model=name, device="cpu"), 9, 3, 8)
    random = torch.Generator().manual_seed(1)
    model.entities.normal_(generator=random)
    model.relations.data.normal_(generator=random)
    return model


def textbook_score(name, model, head, directed, tail):
    h, s, t = model.entities[head], model.relations[directed].detach(), model.entities[tail]
    if name == "transe":
        return -(h + s - t).square().sum() / 2
    if name == "mlp":
        return (h @ model.hidden + s).relu() @ model.output @ t
    h, s, t = (torch.complex(v[0::2], v[1::2]) for v in (h, s, t))
    if name == "complex":
        return (h * s * t.conj()).sum().real
    return -(h * s / s.abs() - t).abs().square().sum() / 2


@every_model
@torch.no_grad()
def test_the_matrix_product_gives_the_textbook_scores(name):
    model = random_model(name)
    queries = model.query(model.entities, torch.full((9,), 2))
    scores = model.all_scores(queries, model.entities) + model.answer_terms(queries)[:, None]
    expected = [[textbook_score(name, model, h, 2, t) for t in range(9)] for h in range(9)]
    torch.testing.assert_close(scores.detach(), torch.tensor(expected), atol=1e-4, rtol=1e-4)
    pairs = model.pair_scores(queries, model.entities)
    torch.testing.assert_close(pairs, model.all_scores(queries, model.entities).diagonal())


@every_model
def test_training_tells_facts_from_other_triples_and_repeats(name):
    members = torch.arange(1, 41)
    facts = torch.stack([members, torch.zeros_like(members), 41 + members % 4], 1).int()
    wrong = torch.stack([members, torch.zeros_like(members), 41 + (members + 1) % 4], 1)
    settings = Settings(model=name, dim=8, device="cpu")
    chosen = Hyperparameters.choose(settings, len(facts), 45)

    def trained():
        trainer = Trainer(new_model(settings, 45, 1, chosen.width), chosen, settings)
        trainer.fit(Problem.of_facts(45, 1, facts), torch.zeros(0), 30)
        return trainer.model

    model = trained()
    true, false = model.truths_of(facts), model.truths_of(wrong)
    assert (true > false).float().mean() > 0.9
    assert 0 <= false.min() <= true.max() <= 1
    assert torch.equal(model.entities, trained().entities)


def test_negatives_are_drawn_with_the_chances_that_correct_for_them():
    random = torch.Generator().manual_seed(0)
    facts = (torch.rand(300, 3, generator=random) ** 3 * 49 + 1).int() * torch.tensor([1, 0, 1])
    negatives = Negatives(Problem.of_facts(50, 1, facts), 12)
    draws = negatives.draw(3000, random)[:, 1:].flatten()
    shares = draws.bincount(minlength=50) / 3000
    torch.testing.assert_close(
        shares, (-negatives.corrections).exp().nan_to_num(posinf=0), atol=0.04, rtol=0
    )


def test_early_stopping_goes_back_to_the_best_epoch():
    members = torch.arange(1, 41)
    facts = torch.stack([members, torch.zeros_like(members), 41 + members % 4], 1).int()
    settings = Settings(dim=4, device="cpu")
    chosen = Hyperparameters.choose(settings, len(facts), 45)
    trainer, seen = Trainer(new_model(settings, 45, 1, chosen.width), chosen, settings), []

    def best_in_epoch_three(model):
        seen.append(model.entities.clone())
        return 0.5 - abs(len(seen) - 3) / 100

    trainer.fit(Problem.of_facts(45, 1, facts), torch.zeros(0), 50, validate=best_in_epoch_three)
    trainer.go_back_to_best()
    assert 3 < len(seen) < 50
    assert torch.equal(trainer.model.entities, seen[2])
