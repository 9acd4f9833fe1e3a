"""Reading the formula tables back: as numbered atoms, and as the conclusions that they reach."""

from collections.abc import Iterator

import polars as pl

from kgsql.compiler.derivations import derivation_join
from kgsql.compiler.joins import Join, rules_sql, triple_columns, written_join_order
from kgsql.compiler.shapes import Shape
from kgsql.logic.tree import Atom
from kgsql.rules.catalog import shapes_where
from kgsql.store.database import Store
from kgsql.store.spool import Spool

PADDING = 2  # Atom 0 is false and atom 1 is true.
_ATOMS = (
    "SELECT head, relation, tail, position FROM kgsql_atoms "
    "UNION ALL SELECT *, 1 FROM kgsql_store.value_facts"
)


def formula_join(shape: Shape, rules: str = "kgsql_store.rules", where: str = "grounded") -> Join:
    """The stored formulas of one shape, with every variable bound."""
    variables = enumerate(shape.rule.variables, 1)
    join = Join(
        shape,
        f"({rules_sql(shape, where, rules)})",
        {variable: f"formula.bindings[{n}]" for n, variable in variables},
    )
    join.lines.append("JOIN kgsql_store.formulas AS formula ON formula.rule_id = rule.rule_id")
    return join


def numbered_formulas(store: Store, atoms: pl.DataFrame, rules: pl.DataFrame) -> Spool:
    """`rule`, `premises` and `conclusions` of each formula, as positions in the two frames.

    Since `not p` has the truth 1 - p, a negated atom counts as one more conclusion.
    """
    shapes = shapes_where(store, "grounded")
    widths = {
        "premises": max((len(shape.rule.premises) for shape in shapes), default=1),
        "conclusions": max(
            [1, *(len(shape.rule.conclusions + shape.rule.exceptions) for shape in shapes)]
        ),
    }
    nothing = ", ".join(f"NULL::INTEGER[{width}] AS {name}" for name, width in widths.items())
    selects = [f"SELECT NULL::INTEGER AS rule, {nothing} WHERE false"]
    for shape in shapes:
        join = formula_join(shape)
        join.lines.append("JOIN kgsql_rules AS numbered ON numbered.rule_id = rule.rule_id")
        for atom in shape.rule.atoms:
            join.add(atom, "atoms")
            if len(atom.terms) == 1:
                join.lines[-1] += f" AND {join.alias(atom)}.tail = 0"
        for atom in shape.rule.exceptions:
            join.add(atom, "atoms")
            join.lines[-1] = f"LEFT {join.lines[-1]}"
        columns = ["numbered.position"]
        for side, padding in (("premises", "1"), ("conclusions", "0")):
            positions = [f"{join.alias(atom)}.position" for atom in getattr(shape.rule, side)]
            if side == "conclusions":
                positions += [
                    f"coalesce({join.alias(a)}.position, 0)" for a in shape.rule.exceptions
                ]
            positions += [padding] * (widths[side] - len(positions))
            columns.append(f"array_value({', '.join(positions)})")
        selects.append(join.select(", ".join(columns)))
    # A certain fact has no stored formula. Its premises are true, so it stands alone.
    alone = ", ".join(["atoms.position"] + ["0"] * (widths["conclusions"] - 1))
    selects.append(
        f"SELECT numbered.position, array_value({', '.join('1' * widths['premises'])}), "
        f"array_value({alone}) FROM kgsql_store.certain_facts "
        "JOIN atoms USING (head, relation, tail) JOIN kgsql_rules AS numbered USING (rule_id)"
    )
    position = pl.int_range(pl.len(), dtype=pl.Int32)
    with (
        store.using(
            kgsql_atoms=atoms.with_columns(position=position + PADDING),
            kgsql_rules=rules.select("rule_id", position=position),
        ),
        written_join_order(store),
    ):
        formulas = "\nUNION ALL\n".join(selects)
        # The order makes training repeat exactly.
        return Spool(store, f"WITH atoms AS MATERIALIZED ({_ATOMS}) FROM ({formulas}) ORDER BY ALL")


def first_formulas(shape: Shape) -> Iterator[tuple[Atom, Join]]:
    """Each conclusion, with the formulas of the round that first derived it, or its derivation.

    Their premises are older than their conclusion, so no fact is its own reason.
    """
    for atom in shape.rule.conclusions:
        join = formula_join(shape).add(atom, "kgsql_store.derived_facts")
        join.lines[-1] += f" AND {join.alias(atom)}.round = formula.round"
        yield atom, join
    if len(shape.rule.conclusions) == 1:
        yield shape.rule.conclusions[0], derivation_join(shape)


def instances_sql(conclusion: Atom, join: Join) -> str:
    """The conclusion's triple and its rule, once for each match of the join."""
    return join.select(f"{triple_columns(join.triple(conclusion))}, rule.rule_id")
