"""Names and labels: from what a person types to the stored name."""

import json
from collections.abc import Collection, Sequence

from kgsql.errors import KgsqlError
from kgsql.logic.prefixes import WELL_KNOWN, abbreviated, expanded
from kgsql.logic.text import shorten
from kgsql.store.database import Store, quote_text, read_sql

NAMES_LISTED = 10
NAME_WIDTH = 60
SUGGESTIONS = 3
LEAST_SIMILARITY = 0.8  # Jaro-Winkler
_NAMED = {
    "relations": "kgsql.relations",
    # A class may be in no fact until an ontology's rules have run.
    "entities": "(SELECT name, label FROM kgsql.entities UNION SELECT name, label FROM "
    "kgsql_store.named_entities WHERE id IN (SELECT unnest(constants) FROM kgsql_store.rules "
    "WHERE certain))",
}
_LOCAL_NAME = r"regexp_replace({}, '^<?\w+://.*[/#]([^/#>]+)>?$', '\1')"


def resolve_entity(store: Store, text: str) -> str:
    """The name of the entity that has this name, label, prefixed name or local name."""
    return _resolve(store, text, "entity", "entities")


def resolve_relation(store: Store, text: str) -> str:
    """The name of the relation that has this name, label, prefixed name or local name."""
    return _resolve(store, text, "relation", "relations")


def prefixes_of(store: Store) -> dict[str, str]:
    """Those that files have declared, and then the well-known ones for other namespaces."""
    declared = _declared_prefixes(store)
    usual = {prefix: iri for prefix, iri in WELL_KNOWN.items() if iri not in declared.values()}
    return declared | {prefix: iri for prefix, iri in usual.items() if prefix not in declared}


def declare_prefixes(store: Store, prefixes: dict[str, str]) -> None:
    """The latest declaration of a prefix holds."""
    for prefix, iri in prefixes.items():
        store.run(f"DELETE FROM kgsql_store.prefixes WHERE prefix = {_literal(prefix)}")
        store.run(f"INSERT INTO kgsql_store.prefixes VALUES ({_literal(prefix)}, {_literal(iri)})")


def full_names(
    store: Store, table: str, texts: Collection[str], caseless: bool = False
) -> dict[str, str]:
    """Those of the texts that are short for one of the `entities` or `relations`, with its name.

    A declared prefix is spelled out even if the graph lacks the name.
    """
    if not texts:
        return {}
    declared = _declared_prefixes(store)
    typed = [{"short": text, "iri": expanded(text, WELL_KNOWN | declared)} for text in texts]
    rows = f"""from_json({_literal(json.dumps(typed))}, '[{{"short": "TEXT", "iri": "TEXT"}}]')"""
    steps = (
        f"WITH typed AS (SELECT unnest({rows}, recursive := true)), "
        f"names AS MATERIALIZED (SELECT name FROM {_NAMED[table]})\n"
    )
    found = {}
    if spelt_out := [text for text in texts if expanded(text, declared) != text]:
        lacking = store.rows(f"{steps} SELECT short FROM typed ANTI JOIN names ON name = short")
        found = {text: expanded(text, declared) for (text,) in lacking if text in spelt_out}
    for text, names in store.rows(steps + read_sql("store/full_names").format(caseless=caseless)):
        if len(names) > 1:
            raise _ambiguous(store, f"'{shorten(text)}' is short for", names)
        found[text] = names[0]
    return found


def _declared_prefixes(store: Store) -> dict[str, str]:
    return dict(store.rows("SELECT prefix, iri FROM kgsql_store.prefixes ORDER BY prefix"))


def _literal(text: str) -> str:
    """Literals, because binding a value imports pandas. SQL text can hold no NUL or surrogate."""
    return quote_text(text.encode(errors="replace").decode()).replace("\0", "' || chr(0) || '")


def _resolve(store: Store, text: str, kind: str, table: str) -> str:
    view, literal = _NAMED[table], _literal(text)
    if store.value(f"SELECT count(*) FROM {view} WHERE name = {literal}"):
        return text
    labelled = store.rows(f"SELECT name FROM {view} WHERE label = {literal} ORDER BY name")
    if len(labelled) == 1:
        return str(labelled[0][0])
    text = text.encode(errors="replace").decode()
    full = full_names(store, table, [text]).get(text, text.removeprefix("<").removesuffix(">"))
    if labelled and full.startswith('"'):  # That is the label's own literal.
        full = text
    if store.value(f"SELECT count(*) FROM {view} WHERE name = {_literal(full)}"):
        return full
    if labelled:
        raise _ambiguous(
            store, f"'{shorten(text)}' is the label of", [name for (name,) in labelled]
        )
    alike = _suggest(store, _literal(expanded(text, prefixes_of(store))), view)
    remedy = (
        f"Did you mean {' or '.join(alike)}?"
        if alike
        else f"The view kgsql.{table} lists them all."
    )
    raise KgsqlError(f"The graph has no {kind} '{_told_apart(store, [text])[0]}'. {remedy}")


def _ambiguous(store: Store, subject: str, names: Sequence[str]) -> KgsqlError:
    shown = _told_apart(store, names[:NAMES_LISTED]) + ["..."] * (len(names) > NAMES_LISTED)
    return KgsqlError(f"{subject} {len(names)} names: {', '.join(shown)}. Use one of the names.")


def _told_apart(store: Store, names: Sequence[str]) -> list[str]:
    """Prefixed where they can be. A long name keeps its end, and the place where they differ."""
    prefixes = prefixes_of(store)
    names = [abbreviated(name, prefixes) for name in names]
    differing = (n for n, letters in enumerate(zip(*names, strict=False)) if len(set(letters)) > 1)
    same, third = next(differing, 0), NAME_WIDTH // 3

    def cut(name: str) -> str:
        start = max(0, min(same - third // 2, len(name) - NAME_WIDTH))
        rest = name[start:]
        if len(rest) > NAME_WIDTH:
            rest = f"{rest[:third]}...{rest[-2 * third :]}"
        return shorten("..." * (start > 0) + rest, 2 * NAME_WIDTH)

    return list(map(cut, names))


def _suggest(store: Store, literal: str, view: str) -> list[str]:
    """Names and labels that hold the text, or are spelt like it as a whole or in one word.

    IRIs go by their local names, since their long starts would make all look alike.
    """
    typed = _LOCAL_NAME.format(literal)
    rows = store.rows(f"""
        SELECT name, label, max(similarity) AS similarity
        FROM (
            SELECT name, label, greatest(
                jaro_winkler_similarity(spelling, typed, {LEAST_SIMILARITY}),
                CASE WHEN length(typed) > 2 AND contains(spelling, typed) THEN 0.9 ELSE 0 END
            ) AS similarity
            FROM (
                SELECT name, label, lower(left({typed}, 200)) AS typed, lower(unnest(
                    [local_name, label] || string_split(coalesce(label, local_name), ' ')
                )) AS spelling
                FROM (SELECT *, {_LOCAL_NAME.format("name")} AS local_name FROM {view})
            )
        )
        WHERE similarity >= {LEAST_SIMILARITY}
        GROUP BY name, label
        ORDER BY similarity DESC, length(coalesce(label, name)), name
        LIMIT {SUGGESTIONS}
    """)
    shown = zip(_told_apart(store, [name for name, _, _ in rows]), rows, strict=True)
    return [
        f"'{name}'" + (f" ({shorten(label)})" if label else "") for name, (_, label, _) in shown
    ]
