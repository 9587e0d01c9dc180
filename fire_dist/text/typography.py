"""One spelling for what differs only in typography: isn’t and isn't, ﬁsh and fish."""

import unicodedata
from functools import cache
from typing import Any

from fire_dist.text import marks
from fire_dist.text.marks import compiled

_PLAIN = {
    "'": "’‘‚‛‹›ʼʻ´′＇`ʹꞌ\u055a\u0384\u1fbd\u1fbf",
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
    r"[[\p{L}\p{N}\p{M}\uff00-\uffef\ufe50-\ufe6f\u2f00-\u2fd5]"
    r"--[\p{Decomposition_Type=None}\p{Decomposition_Type=Canonical}\p{Thai}\p{Lao}ºªʹ]]"
    r"(?<!\d\p{No}{1,9})"
)
_APART = r"[⁰¹²³⁴-⁹](?<=\p{L}(?:\p{L}{2}|[.,)]).)|[–—―]"  # a footnote, unlike km², or a dash
_INSIDE_WORDS = {
    # Hebrew's marks, as a keyboard gives them. A quote may follow a prefix of one letter.
    r"'(?<=\p{Hebrew}.)(?:(?<=[גזצץ].)|(?<=\p{Hebrew}{2}.)(?=\p{Hebrew}))": "׳",
    r'"(?<=\p{Hebrew}.)(?=\p{Hebrew})(?:(?<=\p{Hebrew}{2}.)|(?!\p{Hebrew}{2}))': "״",
    r"\u0301(?<=[аеиоуыэюяієАЕИОУЫЭЮЯІЄ].)": "",  # the mark of stress in Cyrillic
}
_CHILLUS = dict(zip("ണനരലള", "ൺൻർൽൾ", strict=True))  # Malayalam's, once spelled with a joiner


@cache
def _variants(language: str) -> list[tuple[str, str]]:
    plain = _PLAIN | _PLAIN_IN.get(language, {})
    return [(variant, usual) for usual, variants in plain.items() for variant in variants]


def _decomposed(form: Any) -> str:
    decomposed = unicodedata.normalize("NFKC", form[0])
    return form[0] if " " in decomposed else decomposed


def visible(text: str) -> str:
    """Do what `marks.visible` does, but keep what a joiner says."""
    if "\u0d4d\u200d" in text:
        for letter, chillu in _CHILLUS.items():
            text = text.replace(f"{letter}\u0d4d\u200d", chillu)
    return marks.visible(text)


def plain(text: str, language: str) -> str:
    """Spell quotes, apostrophes, dashes and compatibility forms in their plainest way."""
    if text.isascii():
        return text.replace("`", "'").replace("''", '"')
    text = compiled(_COMPATIBILITY_FORMS).sub(_decomposed, text)
    for variant, usual in _variants(language):
        text = text.replace(variant, usual)
    text = text.replace("''", '"')
    for typed, mark in _INSIDE_WORDS.items():
        text = compiled(typed).sub(mark, text)
    return text


def set_apart(text: str) -> str:
    """Put a space before what would join its word, once it is spelled `plain`."""
    return compiled(_APART).sub(r" \g<0>", text)
