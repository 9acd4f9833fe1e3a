"""What to do about rules whose joins are too large."""

from dataclasses import dataclass

from kgsql.compiler.engine import Engine
from kgsql.compiler.joins import written_join_order
from kgsql.compiler.shapes import Shape
from kgsql.errors import KgsqlError
from kgsql.grounding.rgig import TooManyFormulas, program_of
from kgsql.logic.text import shorten
from kgsql.progress import log
from kgsql.rules import catalog, kinds
from kgsql.settings import Settings
from kgsql.store.database import Store

DEMOTIONS_EXPLAINED = 3


@dataclass(frozen=True)
class Overflow:
    """A round that is too large. `engine` holds the facts, if the store does not."""

    store: Store
    settings: Settings
    excess: TooManyFormulas
    engine: Engine | None = None

    def demote_or_refuse(self, quiet: bool = False) -> list[str]:
        """Demote the largest mined rules until the round fits, and return their texts.

        If the user's own rules are too many even so, refuse the largest.
        """
        sizes, limit = self.excess.sizes, self.settings.max_formulas
        mined = dict(
            self.store.rows(
                f"SELECT rule_id, rule FROM kgsql_store.rules WHERE grounded AND {kinds.MEASURED}"
            )
        )
        left, demoted = sum(sizes.values()), []
        largest_first = sorted(sizes, key=lambda rule_id: (-sizes[rule_id], rule_id))
        for rule_id in largest_first:
            if rule_id in mined and left > limit:
                demoted.append(rule_id)
                left -= sizes[rule_id]
        # After round 1 the user's rules may be large only through what the mined ones derived.
        if left > limit and not (demoted and self.excess.round > 1):
            raise self._refusal(next(id for id in largest_first if id not in mined))
        if not quiet:
            for rule_id in demoted[:DEMOTIONS_EXPLAINED]:
                log.warning("%sThe rule is demoted: it is not grounded.", self._cause(rule_id))
            if len(demoted) > DEMOTIONS_EXPLAINED:
                log.warning("In all, %s rules are demoted.", f"{len(demoted):,}")
        texts = [mined[rule_id] for rule_id in demoted]
        catalog.demote(self.store, texts)
        return texts

    def _refusal(self, rule_id: int) -> KgsqlError:
        round = self.excess.round
        fewer_rounds = f"use --rounds {round - 1}, " if round > 1 else ""
        return KgsqlError(
            f"{self._cause(rule_id)}Narrow the rule with another premise, {fewer_rounds}"
            f"drop it with `kgsql rules drop {rule_id}`, or raise --max-formulas."
        )

    def _cause(self, rule_id: int) -> str:
        ((text, shape, relations),) = self.store.rows(
            f"SELECT rule, shape, relations FROM kgsql_store.rules WHERE rule_id = {rule_id}"
        )
        return (
            f"Rule {rule_id} would make {self.excess.sizes[rule_id]:,} matches in round "
            f"{self.excess.round}, which takes grounding past --max-formulas "
            f"({self.settings.max_formulas:,}).\n    {text}\n"
        ) + "".join(
            f"Its largest hub is {shorten(name)}, with {facts:,} facts. "
            for name, facts in self._largest_hub(Shape.parse(shape), relations)
            if facts > 1
        )

    def _largest_hub(self, shape: Shape, relations: list[int]) -> list[tuple[str, int]]:
        """The entity with the most facts at a place where two premises meet, if there is one."""
        premises = shape.rule.premises
        terms = [term for atom in premises for term in atom.terms]
        places = [
            f"SELECT {end} AS id, count(*) AS facts FROM hub_facts "
            f"WHERE relation = {relation} GROUP BY {end}"
            for atom, relation in zip(
                premises, relations[len(shape.rule.conclusions) :], strict=False
            )
            for end, term in zip(("head", "tail"), atom.terms, strict=False)
            if terms.count(term) > 1
        ]
        if not places:
            return []
        with written_join_order(self.store):
            hubs = (self.engine or self.store).frame(
                f"WITH hub_facts AS MATERIALIZED ({self._facts_sql()})\n"
                f"SELECT name, facts FROM ({' UNION ALL '.join(places)}) AS places "
                "JOIN kgsql_store.entities USING (id) ORDER BY facts DESC, name LIMIT 1"
            )
        return hubs.rows()

    def _facts_sql(self) -> str:
        """The facts that the round started from, as far as they can be had again."""
        program = program_of(self.store, self.settings, engine=self.engine)
        round = self.excess.round
        if self.engine:
            return program.active_sql(round)
        if round == 1 or self.settings.min_truth > 0:  # The filter's results were rolled back.
            return program.seed_sql()
        derived = program.derived_facts_sql(round - 1)
        return f"{program.seed_sql()} UNION ALL SELECT *, false FROM ({derived})"
