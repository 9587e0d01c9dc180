"""Splits chunks, the text between two spaces, into words and marks of any script."""

import re
from functools import cache
from typing import Any

from fire_dist.text import languages, marks, segmenting, typography
from fire_dist.text.rules import Rules

SENTENCE_MARK = "\x01"  # stands after a sentence, and is no token

_LETTER = r"[\p{L}\p{N}\p{Pc}\p{Word_Break=ALetter}]"
_INSIDE = rf"[{_LETTER}\p{{M}}]"
_OVER = rf"(?!{_INSIDE})"  # the word is over
_URL_CHARACTER = rf"[{_INSIDE}!#$%&'*+,./:;=?@~|\-]"
_SITE = r"[a-z0-9.\-]{1,80}\.(?:com|org|net|edu|gov|io)/(?=\w)"
_URL = (
    rf"(?:[A-Za-z][A-Za-z0-9+.\-]{{1,20}}://|www\.|{_SITE})"
    rf"(?:{_URL_CHARACTER}|\({_URL_CHARACTER}*+\))+(?<![.,;:!?'])"
)
_ADDRESS = r"[\w.]{1,64}+\+[\w.+]{1,64}+@[\w\-]+(?:\.[\w\-]+)+"  # any other is a word too
_CLITIC = rf"(?i:'(?:[smd]|ll|re|ve)){_OVER}"
_TURKIC_SUFFIX = rf"'{_INSIDE}+"
# An elided word of French, Italian or Catalan, in a text of any language. D'Angelo is a name.
_ELIDED = (
    r"(?!D'\p{Lu}\p{Ll})(?i:(?:[cdjlmnst]|(?:jus|lors|puis|quoi)?qu|un|all|(?:d[ae]|ne|su|co|que)ll"
    r"|quest|anch|dov|co[ms]|tutt|sant|senz|nessun|mezz)'(?=[aehiouyà-üœ\d\"]))"
    r"|\p{Greek}++'"
)
_ANY_ELIDED = r"""(?!(?i:aujourd'h|quelqu'u|presqu'î|prud'h))\p{L}++'(?=[\w"])"""
_WITH_ELISION = ("ca", "fr", "it")
# 1,000 and 3,5 are numbers, but 12,7,300 is a list.
_NUMBER = r"(?<!\d,)(?:\d{1,3}(?:,\d{2,3}){0,6},\d{3}|\d+,\d+)(?!,?\d)"
_PART = rf"(?:{_NUMBER}{_INSIDE}*|{_LETTER}{_INSIDE}*(?!(?i:(?<=n)'t){_OVER}))"
_JOINER = (
    r"::|[\-/:&@#]|\.(?<!\p{Ll}\.(?=\p{Lu}\p{Ll}|\d+(?!\w)))"  # but not in ms.The, or ms.12
    r"|(?<=\p{L}\p{M}*)\p{Word_Break=MidLetter}(?=\p{L})"  # col·lecció
    r"|(?<=\d)[\u066b\u066c](?=\d)"  # ٣٫١٤
)
_PREFIX = rf"(?<![{_INSIDE}.)%\-])(?:[#@](?=[\p{{L}}_])|[\-.](?=\d))"  # #tides, -5, .05
_SUFFIX = rf"(?:#|\+\+\d*|\+){_OVER}"  # c#, c++, cd4+

# Most chunks are a plain word between marks.
_PLAIN = r"[[:alnum:]ß-öø-ÿ]+(?:[-/][[:alnum:]ß-öø-ÿ]+)*"
FRAMED = rf"""^(?P<before>["(\[]*)(?P<word>{_PLAIN})(?P<after>(?:'s)?[.,;:!?%")\]]*)$"""

_WIDE_STOP = r"[。！？｡]+[\p{Pe}\p{Pf}]*"  # ends a sentence with no space after it


@cache
def _token(language: str) -> Any:
    clitic = _TURKIC_SUFFIX if language in languages.WITH_DOTLESS_I else _CLITIC
    alternatives = [
        r'[\n\x01,(");]|(?:\p{L}++|\d++)(?=[,;.)"\x01]*[ \n])',  # the commonest, for speed
        rf"(?![A-Za-z])(?:{marks.EMOJI})",
        _URL,
        _ADDRESS,
        rf"(?i:n't){_OVER}|(?<={_INSIDE}\.?){clitic}|{_CLITIC}(?!')",
        _ANY_ELIDED if language in _WITH_ELISION else _ELIDED,
        rf"(?:{_PREFIX})?{_PART}(?:(?:{_JOINER}|(?!{clitic})'){_PART})*(?:{_SUFFIX})?",
        r"\.{2,}|-{2,}|[!=<>+]=|[-=]>|&&|\|\||::|[^\s\p{M}]\p{M}*",
    ]
    return marks.compiled("|".join(alternatives))


@cache
def _sentence_end(language: str) -> Any:
    """Match what ends a sentence, with the quotes, brackets or emoji after it in its chunk."""
    listed = languages.abbreviations(language)
    no_ends = [
        r"\p{Lu}|\p{L}\.\p{L}|\.",  # an initial, u.s., an ellipsis
        *(word.title() for word in listed & languages.ALSO_WORDS),
        *(f"(?i:{re.escape(word)})" for word in listed - languages.ALSO_WORDS),
        *[r"\d\d?"] * (language in languages.WITH_ORDINAL_STOP),
    ]
    full_stop = rf"\.(?![.\w])(?<!\.\.|(?<![\w'’/-]|\d[.,])(?:{'|'.join(sorted(no_ends))})\.)"
    other = r"[\p{Sentence_Terminal}--.](?!=)"
    return marks.compiled(rf"{_WIDE_STOP}|(?:{full_stop}|{other})[^{_LETTER}\n]{{0,30}}+(?=\n)")


def split(chunks: str, rules: Rules) -> list[str]:
    """Return the tokens of chunks, each of which ends in a newline, in their own letter case.

    Among the tokens stand those newlines, and a `SENTENCE_MARK` after each sentence.
    """
    text = _sentence_end(rules.language).sub(rf"\g<0>{SENTENCE_MARK}", typography.visible(chunks))
    if not text.isascii():
        text = typography.set_apart(text)
    text = rules.plain(text)
    return _token(rules.language).findall(segmenting.segmented(text) if rules.segmented else text)
