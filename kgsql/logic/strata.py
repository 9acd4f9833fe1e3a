"""Stratification: the order in which rules with `not` can run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from kgsql.errors import KgsqlError
from kgsql.logic.printer import print_atom, print_rule
from kgsql.logic.text import shorten
from kgsql.logic.tree import Atom, Constant, Rule


class Dependencies:
    """Which rules read what others conclude. Constants count: type(X, a) is not type(X, b)."""

    def __init__(self, rules: Mapping[int, Rule]) -> None:
        self.rules = rules
        # By relation and then by constant tail, since an ontology has thousands of classes.
        self._readers: dict[str, dict[object, list[tuple[int, Atom]]]] = defaultdict(dict)
        for rule_id, rule in rules.items():
            for atom in rule.premises + rule.negated:
                self._readers[atom.relation].setdefault(_tail(atom), []).append((rule_id, atom))

    def downstream(self, rule_ids: Iterable[int]) -> set[int]:
        """These rules, and all that read their conclusions, however indirectly."""
        reached, seen = set(rule_ids), set()
        waiting = list(reached)
        while waiting:
            for atom in self.rules[waiting.pop()].conclusions:
                key = atom.relation, _tail(atom), isinstance(atom.head, Constant) and atom.head
                if key not in seen:
                    seen.add(key)
                    new = set(self._reading(atom)) - reached
                    reached |= new
                    waiting += new
        return reached

    def negated_by(self, rule_id: int, others: Iterable[int]) -> Atom | None:
        """An atom that the rule negates and one of the others concludes."""
        concluded = [atom for other in others for atom in self.rules[other].conclusions]
        negated = self.rules[rule_id].negated
        return next((a for a in negated if any(_overlap(a, b) for b in concluded)), None)

    def levels(self, places: Mapping[int, str]) -> dict[int, int]:
        """Each rule's stratum, from 0. `places` names rules in the error, in place of their ids."""
        reach = {id: self.downstream([id]) for id, rule in self.rules.items() if rule.negated}
        levels = dict.fromkeys(self.rules, 0)
        # A rule reaches more than any that waits for it, and so comes first.
        for rule_id in sorted(reach, key=lambda id: (-len(reach[id]), id)):
            if atom := self.negated_by(rule_id, reach[rule_id]):
                raise KgsqlError(
                    f"{places.get(rule_id, f'Rule {rule_id}')}: the rule cannot be stratified, "
                    f"since {shorten(print_atom(atom))} depends on its own negation.\n"
                    f"    {shorten(print_rule(self.rules[rule_id]), 200)}\n"
                    "Conclude another relation, or write alternatives: a(X) ; b(X) :- c(X)."
                )
            awaited = (levels[id] + 1 for id in self.rules if self.negated_by(rule_id, [id]))
            level = max(awaited, default=0)
            levels |= {id: max(levels[id], level) for id in reach[rule_id]}
        return levels

    def _reading(self, concluded: Atom) -> Iterator[int]:
        by_tail = self._readers[concluded.relation]
        for tail in (concluded.tail, None) if _tail(concluded) else by_tail:
            yield from (id for id, atom in by_tail.get(tail, ()) if _overlap(atom, concluded))


def _tail(atom: Atom) -> Constant | None:
    return atom.tail if isinstance(atom.tail, Constant) else None


def _overlap(one: Atom, other: Atom) -> bool:
    return one.relation == other.relation and not any(
        a != b and isinstance(a, Constant) and isinstance(b, Constant)
        for a, b in zip(one.terms, other.terms, strict=False)
    )
