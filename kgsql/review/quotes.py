"""Reasons that quote the texts of a triple's two entities."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kgsql.review.reasons import ask, standing_of, stored_reasons
from kgsql.review.sentences import short_name
from kgsql.review.steps import Fact, Step
from kgsql.store.database import Store, read_sql
from kgsql.text.stems import ROOT, TOKEN, WORD_START, stem

AROUND = 7  # Tokens to quote on each side of a name.
SHORTEST_SHARED = 4  # Letters of a word in two names, unless it is all of one.
WEAK_RULE = 0.5  # Rules that score less, and less than the probability, follow the quotes.


class _End(NamedTuple):
    shown: str
    name: str
    description: str


def reads_text(store: Store) -> bool:
    """Whether text is evidence to the stored model."""
    features = json.loads(store.meta("model") or "{}").get("features", ())
    return any(name.startswith("words.") for name in features)


def rules_and_quotes(store: Store, facts: Sequence[Fact], most: int) -> dict[Fact, list[Step]]:
    """The stored rule instances and the quotes behind each inferred fact, the weightier first."""
    reasons = stored_reasons(store, facts, most)
    quoted = {fact: steps for fact, steps in quotes(store, facts).items() if steps}
    for fact, standing in standing_of(store, quoted).items():
        weak = (standing.rule_score or 0) < min(WEAK_RULE, standing.probability or 0)
        first, second = (quoted[fact], reasons[fact])[:: 1 if weak else -1]
        reasons[fact] = (first[: max(most - bool(second), 1)] + second)[:most]
    return reasons


def quotes(store: Store, facts: Sequence[Fact]) -> dict[Fact, list[Step]]:
    """What the texts say for each triple. Nothing, if the model did not read them."""
    notes: dict[Fact, list[str]] = {fact: [] for fact in facts}
    if facts and reads_text(store):
        documents = read_sql("text/documents").format(values=read_sql("values/evident"))
        ends = {}
        rows = ask(store, read_sql("review/texts").format(documents=documents), facts)
        for position, *texts in rows:
            fact = facts[position]
            head = _End(texts[0] or short_name(fact.head), *texts[:2])
            tail = _End(texts[2] or short_name(fact.tail or ""), *texts[2:])
            ends[fact] = head, tail
            if fact.head != fact.tail:
                notes[fact] = [*_naming(head, tail), *_naming(tail, head), *_alike(head, tail)]
        # These need every text of the relation, so they are sought only if nothing plainer is.
        bare = [fact for fact in ends if not notes[fact]]
        rows = ask(store, read_sql("review/telling_words").format(documents=documents), bare)
        for position, backward, word, hits, total, shared in rows:
            fact = bare[position]
            if word:
                one, other = ends[fact][:: -1 if backward else 1]
                notes[fact].append(
                    f"The text of {one.shown} has the word {_quoted(word)}. Of {total:,} with that "
                    f"word and this relation, {hits:,} are known to have it with {other.shown}."
                )
            elif shared:
                notes[fact].append(f"Both texts have {_listed(shared)}, which few others do.")
    return {fact: [Step("remark", note) for note in found] for fact, found in notes.items()}


def _naming(one: _End, other: _End) -> Iterator[str]:
    name = [stem(token) for token in re.findall(TOKEN, other.name)]
    tokens = list(re.finditer(TOKEN, one.description))
    stems = [stem(token[0]) for token in tokens]
    for at in range(len(stems) if any(re.match(WORD_START, part) for part in name) else 0):
        if stems[at : at + len(name)] == name:
            first, last = max(at - AROUND, 0), min(at + len(name) + AROUND, len(tokens)) - 1
            words = one.description[tokens[first].start() : tokens[last].end()]
            words = "…" * (first > 0) + words + "…" * (last < len(tokens) - 1)
            yield f"The text of {one.shown} names {other.shown}: {_quoted(words)}."
            return


def _alike(head: _End, tail: _End) -> Iterator[str]:
    ones, others = (
        {
            stem(word)[:ROOT]: word
            for word in re.findall(TOKEN, end.name)
            if re.match(WORD_START, word) and (len(word) >= SHORTEST_SHARED or word == end.name)
        }
        for end in (head, tail)
    )
    pairs = [(word, others[root]) for root, word in ones.items() if root in others]
    if same := [word for word, other in pairs if word.lower() == other.lower()]:
        yield f"Both names have {_listed(same)}."
    elif pairs:
        yield "The names are alike: {} and {}.".format(*map(_quoted, pairs[0]))


def _listed(words: Sequence[str]) -> str:
    return f"the word{'s' * (len(words) > 1)} {', '.join(map(_quoted, words))}"


def _quoted(words: str) -> str:
    return f"\u201c{words}\u201d"
