"""Reading the rules that the user names: a file, standard input or the text itself."""

import os
import re

from kgsql.errors import KgsqlError
from kgsql.logic.dialects import Reading, read_rules
from kgsql.logic.text import shorten
from kgsql.logic.tree import MAX_TEXT_LENGTH
from kgsql.rules.lint import warn_of
from kgsql.sources.options import ReadOptions
from kgsql.sources.records import text_blocks
from kgsql.sources.source import find_sources

UNSUPPORTED_NAMED = 20
_RULE_MARK = re.compile(r"[(\n]|:-|=>")
_FILE_SUFFIX = re.compile(r"[^%\n]*\.[A-Za-z]\w*")


def read_statements(
    text_or_path: str | os.PathLike[str], dialect: str, skip_unsupported: bool, encoding: str
) -> Reading:
    """At least one rule. Any that kgsql cannot express is an error, unless it is to be skipped."""
    if isinstance(text_or_path, str) and _is_text(text_or_path):
        text, origin = text_or_path, "<text>"
    else:
        origin = os.fspath(text_or_path)
        text = _read_file(origin, ReadOptions(encoding=encoding))
    reading = read_rules(text, dialect, "stdin" if origin == "-" else origin)
    unsupported = reading.unsupported
    if unsupported and not skip_unsupported:
        named = unsupported[:UNSUPPORTED_NAMED] + ["..."] * (len(unsupported) > UNSUPPORTED_NAMED)
        raise KgsqlError(
            f"No rule was added, since kgsql cannot express {len(unsupported):,} of them.\n"
            + "".join(f"    {cause}\n" for cause in named)
            + "Rewrite them, or add the others with --skip-unsupported."
        )
    warn_of([f"Skipped {cause}" for cause in unsupported], "rules were skipped")
    if not reading.statements:
        raise KgsqlError(
            f"{origin} holds no rule to add. A rule looks like: spouse(Y, X) :- spouse(X, Y)."
        )
    return reading


def _is_text(given: str) -> bool:
    if os.path.exists(given):
        return False
    return not given.strip() or bool(_RULE_MARK.search(given) and not _FILE_SUFFIX.fullmatch(given))


def _read_file(typed: str, options: ReadOptions) -> str:
    path = os.path.expanduser(typed)
    if typed != "-" and (not os.path.exists(path) or os.path.isdir(path)):
        raise KgsqlError(
            f"There is no file {shorten(typed, 200)}. "
            "Name a file of rules, or give a rule in quotes, such as 'b(Y, X) :- a(X, Y).'"
        )
    text = ""
    with find_sources([typed], options) as (source,):
        for block in text_blocks(*source.files()[0], options.encoding):
            text += block
            if len(text) > MAX_TEXT_LENGTH:
                break  # The reader refuses it.
    return text
