"""One spelling for what differs only in typography: isn’t and isn't, ﬁsh and fish."""

import unicodedata
from functools import cache
from typing import Any

from fire_dist.text.marks import compiled

_PLAIN = {
    "'": "’‘‚‛‹›ʼʻ´′＇`",
    '"': "“”„‟«»″＂",
    "-": "\u2010\u2011\u2212\u05be",  # hyphens, the minus, and Hebrew's maqaf
    "--": "\u2012–—―",
    "...": "…",
    # Arabic's and N'Ko's stretching letters, and the marks of intonation inside an Armenian word
    "": "\u0640\u07fa\u055b\u055c\u055e",
}
_PLAIN_IN = {  # letters that a keyboard made for another language puts in place of the right ones
    "fa": {"ی": "يى", "ک": "ك"},
    "ro": {"ș": "ş", "Ș": "Ş", "ț": "ţ", "Ț": "Ţ"},
}
# Ligatures, wide and presentation forms, and the like. Symbols stay, or ™ would join its word, and
# so does what follows a digit: 10² is not 102. Thai's and Lao's vowels are spelled as typed.
_COMPATIBILITY_FORMS = (
    r"[[\p{L}\p{N}\p{M}\uff00-\uffef\ufe50-\ufe6f]"
    r"--[\p{Decomposition_Type=None}\p{Decomposition_Type=Canonical}\p{Thai}\p{Lao}]]"
    r"(?<!\d\p{No}{1,9})"
)
_FOOTNOTE = r"[⁰¹²³⁴-⁹](?<=\p{L}{3}.)"  # unlike in km²
_HEBREW_MARKS = {r"'(?<=\p{Hebrew}.)": "׳", r'"(?<=\p{Hebrew}.)(?=\p{Hebrew})': "״"}


@cache
def _variants(language: str) -> list[tuple[str, str]]:
    plain = _PLAIN | _PLAIN_IN.get(language, {})
    return [(variant, usual) for usual, variants in plain.items() for variant in variants]


def _decomposed(form: Any) -> str:
    return "".join(unicodedata.normalize("NFKC", form[0]).split())


def plain(text: str, language: str) -> str:
    """Spell quotes, apostrophes, dashes and compatibility forms in their plainest way."""
    if text.isascii():
        return text.replace("`", "'").replace("''", '"')
    text = compiled(_COMPATIBILITY_FORMS).sub(_decomposed, text)
    for variant, usual in _variants(language):
        text = text.replace(variant, usual)
    text = text.replace("''", '"')
    for typed, mark in _HEBREW_MARKS.items():
        text = compiled(typed).sub(mark, text)
    return text


def without_footnotes(text: str) -> str:
    """Set a raised number apart from the word that it follows."""
    return compiled(_FOOTNOTE).sub(r" \g<0>", text)
