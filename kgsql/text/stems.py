"""What a word is. Python and polars read these patterns alike, and `explain` needs no polars."""

import re

_HAN = r"\u4e00-\u9fff"
# A word, one character of a script that has no spaces, or a mark other than a hyphen.
TOKEN = rf"[{_HAN}]|[^\W_{_HAN}]+|[^\s_\-]"
WORD_START = r"^[^\W_]"
INFLECTED = r"^([^\W\d]{3,}?)(?:ies|ied|ing|es|ed|ss|e|y|s)$"
ROOT = 5  # So many first letters make stems alike: "condensed" and "condensation".


def stem(token: str) -> str:
    return re.sub(INFLECTED, r"\1", token.lower())
