"""Limits on the number of answers, as constraints."""

from itertools import combinations

from kgsql.logic.tree import Atom, Rule, Variable

MOST_ANSWERS = 6  # "At most k" joins k + 1 facts in every order.


def at_most(count: int, atom: Atom, counted: Variable, others: tuple[Atom, ...] = ()) -> Rule:
    """The constraint that the atoms hold for no more than `count` entities in place of one."""
    names = (Variable(name) for name in "ABCDEFGHIJ")
    taken = {term for each in (atom, *others) for term in each.terms}
    answers = [name for name in names if name not in taken][: count + 1]
    shared = tuple(each for each in others if counted not in each.terms)
    repeated = Rule((), (atom, *(each for each in others if counted in each.terms)))
    relations = [each.relation for each in repeated.premises]
    copies = (repeated.renamed(relations, {counted: answer}).premises for answer in answers)
    return Rule((), sum(copies, shared), tuple(combinations(answers, 2)))
