"""Names and labels: from what a person types to the stored name."""

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.store.database import Store, quote_text

SUGGESTIONS = 3
LEAST_SIMILARITY = 0.8  # Jaro-Winkler


def resolve_entity(store: Store, text: str) -> str:
    """The name of the entity that has this name, or else this label."""
    return _resolve(store, text, "entity", "kgsql.entities")


def resolve_relation(store: Store, text: str) -> str:
    """The name of the relation that has this name, or else this label."""
    return _resolve(store, text, "relation", "kgsql.relations")


def _resolve(store: Store, text: str, kind: str, view: str) -> str:
    # Literals, because binding a value imports pandas. SQL text can hold no NUL or surrogate.
    literal = quote_text(text.encode(errors="replace").decode()).replace("\0", "' || chr(0) || '")
    if store.value(f"SELECT count(*) FROM {view} WHERE name = {literal}"):
        return text
    names = [
        name
        for (name,) in store.rows(f"SELECT name FROM {view} WHERE label = {literal} ORDER BY name")
    ]
    if len(names) == 1:
        return str(names[0])
    if names:
        shown = ", ".join(map(shorten, names[:10])) + (", ..." if len(names) > 10 else "")
        raise KgsqlError(
            f"'{shorten(text)}' is the label of {len(names)} names: {shown}. Use one of the names."
        )
    alike = _suggest(store, literal, view)
    remedy = f"Did you mean {' or '.join(alike)}?" if alike else f"The view {view} lists them all."
    raise KgsqlError(f"The graph has no {kind} '{shorten(text)}'. {remedy}")


def _suggest(store: Store, literal: str, view: str) -> list[str]:
    """Names and labels that hold the text, or are spelt like it as a whole or in one word."""
    rows = store.rows(f"""
        SELECT name, label, max(similarity) AS similarity
        FROM (
            SELECT name, label, greatest(
                jaro_winkler_similarity(spelling, typed, {LEAST_SIMILARITY}),
                CASE WHEN length(typed) > 2 AND contains(spelling, typed) THEN 0.9 ELSE 0 END
            ) AS similarity
            FROM (
                SELECT name, label, lower(left({literal}, 200)) AS typed, lower(unnest(
                    [name, label] || string_split(coalesce(label, name), ' ')
                )) AS spelling
                FROM {view}
            )
        )
        WHERE similarity >= {LEAST_SIMILARITY}
        GROUP BY name, label
        ORDER BY similarity DESC, length(coalesce(label, name)), name
        LIMIT {SUGGESTIONS}
    """)
    return [
        f"'{shorten(name)}'" + (f" ({shorten(label)})" if label else "") for name, label, _ in rows
    ]
