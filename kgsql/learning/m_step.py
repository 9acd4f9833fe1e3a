"""The M-step: with the embedding fixed, raise the pseudo-log-likelihood of the rule weights."""

from dataclasses import dataclass

import torch
from torch import Tensor

from kgsql.learning.formulas import TRUE, Batch, Problem, slack

GRID = 32  # Points at which an atom's truth is integrated.
MOST_MENTIONS = 100_000  # Past this many, a sample of the atoms stands for all.
ITERATIONS = 4
RATE = 4.0
PAPER_RATE = 0.02
PRIOR = 0.1  # The pull towards the starting weight, for each atom that a rule speaks of.
PRIOR_ATOMS = 10
UNLIKELY = 0.1  # The most truth that a conclusion can have when the graph gives another answer.


@dataclass(frozen=True)
class Mentions:
    """Pairs of an atom and a formula that holds it. The distance is `offset + slope * truth`."""

    atoms: Tensor
    formulas: Tensor
    slopes: Tensor

    @staticmethod
    def of(formulas: Batch, as_premise: Tensor, as_conclusion: Tensor) -> "Mentions":
        """The masks are (formulas, atoms), and pick which places in each formula count."""
        atoms = torch.cat([formulas.premises, formulas.conclusions], 1)
        rows, places = torch.cat([as_premise, as_conclusion], 1).nonzero().T
        keys = (rows * 2**32 + atoms[rows, places]).unique()
        rows, picked = keys // 2**32, keys % 2**32
        uses = atoms[rows] == picked[:, None]
        split = formulas.premises.shape[1]
        return Mentions(picked, rows, (uses[:, :split].sum(1) - uses[:, split:].sum(1)).float())


def gradient_terms(formulas: Batch, mentions: Mentions, truths: Tensor, weights: Tensor) -> Tensor:
    """E[d] - d for each mention. Their sum over a rule's mentions is its weight's gradient.

    The expectation is over the one atom's truth, with density proportional to exp(-sum W * d).
    """
    rows = mentions.formulas
    now = slack(truths[formulas.premises[rows]], truths[formulas.conclusions[rows]])
    grid = (torch.arange(GRID) + 0.5) / GRID
    change = mentions.slopes[:, None] * (grid - truths[mentions.atoms, None])
    distances = (now[:, None] + change).clamp(min=0)
    atoms, groups = mentions.atoms.unique(return_inverse=True)
    energies = torch.zeros(len(atoms), GRID)
    energies.index_add_(0, groups, distances * weights[formulas.rules[rows], None])
    return ((-energies).softmax(1)[groups] * distances).sum(1) - now.clamp(min=0)


class MStep:
    """Counts a rule's known conclusions for it, and never lets the embedding's agreement count.

    The E-step makes the embedding agree with any rule. So a mined rule's conclusion is held to be
    unlikely where the graph already answers its question, and where the graph is silent the
    embedding can lower the weight a little. A user's rule loses only by what the graph refutes.
    """

    def __init__(self, problem: Problem, paper: bool) -> None:
        formulas, self.rules, self.paper = problem.formulas, problem.rules, paper
        self.derived = derived = formulas.derived
        share = min(1.0, MOST_MENTIONS / max(formulas.count, 1))
        counted = torch.rand(len(derived), generator=torch.Generator().manual_seed(0)) < share
        counted[: TRUE + 1] = False
        # A relation with no facts is no evidence for or against a rule.
        has_facts = problem.facts[:, 1].bincount(minlength=problem.relations) > 0
        as_conclusion = counted & (derived if paper else has_facts[formulas.atoms[:, 1]])

        def places(batch: Batch) -> tuple[Tensor, Tensor]:
            unsure = derived[batch.premises]
            if paper:
                telling = unsure
            else:  # Only constraints on known facts.
                telling = (batch.conclusion_counts()[:, None] == 0) & ~unsure.any(1, keepdim=True)
            return counted[batch.premises] & telling, as_conclusion[batch.conclusions]

        self.formulas = Batch.joined(
            batch.take(torch.cat(places(batch), 1).any(1)) for batch in formulas.batches()
        )
        self.mentions = Mentions.of(self.formulas, *places(self.formulas))
        self.mentioned_rules = self.formulas.rules[self.mentions.formulas].long()
        self.by_user = self.rules.by_user[self.mentioned_rules]
        self.answered, self.refuted = problem.answered & derived, problem.refuted & derived
        mentioned = self._sum(torch.ones(len(self.mentioned_rules)))
        self.sizes = torch.maximum(mentioned, self.rules.body_sizes * share) + PRIOR_ATOMS

    def __call__(self, truths: Tensor, weights: Tensor) -> Tensor:
        """The next weights, given each atom's stated or predicted truth."""
        for _ in range(ITERATIONS):
            step = self._paper_step if self.paper else self._step
            moved = (weights + step(truths, weights)).clamp(min=0)
            weights = torch.where(self.rules.fixed, weights, moved)
        return weights

    def _step(self, truths: Tensor, weights: Tensor) -> Tensor:
        formulas, atoms = self.formulas, self.mentions.atoms
        truths = torch.where(self.answered | self.refuted, truths.clamp(max=UNLIKELY), truths)
        # Only formulas whose premises are known can tell for or against their rule.
        known = ~self.derived[formulas.premises[self.mentions.formulas]].any(1)
        terms = gradient_terms(formulas, self.mentions, truths, weights) * known
        opposed = torch.where(self.by_user, self.refuted[atoms], self.answered[atoms])
        silent = self.derived[atoms] & ~opposed
        doubts = self._sum(terms * (silent & ~self.by_user)).clamp(max=0)
        gradient = self._sum(terms * ~silent) + PRIOR * doubts
        return RATE * (gradient / self.sizes - PRIOR * (weights - self.rules.start_weights))

    def _paper_step(self, truths: Tensor, weights: Tensor) -> Tensor:
        formulas, rows = self.formulas, self.mentions.formulas
        violated = (truths[formulas.premises[rows]] > 0.5).all(1)
        violated &= (truths[formulas.conclusions[rows]] <= 0.5).all(1)
        terms = gradient_terms(formulas, self.mentions, truths, weights) * violated
        return PAPER_RATE * self._sum(terms) / self.sizes

    def _sum(self, terms: Tensor) -> Tensor:
        return torch.zeros_like(self.rules.start_weights).index_add_(0, self.mentioned_rules, terms)
