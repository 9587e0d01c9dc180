"""Punctuation marks, emoji and invisible characters of any script, by Unicode's properties."""

from functools import cache
from typing import Any

import regex

# `set_apart` puts one of these before each mark. Cleaned text has neither.
MARK, ENDING_MARK = "\x04", "\x05"

_PICTURE = r"\p{Extended_Pictographic}[\p{Emoji_Modifier}\p{M}\U000e0020-\U000e007f]*"
_FLAG = r"\p{Regional_Indicator}{2}"
_KEYCAP = r"[#*0-9]\ufe0f?\u20e3"
EMOJI = rf"{_PICTURE}(?:\u200d{_PICTURE})*|{_FLAG}|{_KEYCAP}"

_LETTER = r"[\p{Word_Break=ALetter}\p{Word_Break=Hebrew_Letter}]"
_PART_OF_A_WORD = "|".join(
    [
        rf"[\x00-\x7f’\u2010\u2011\p{{Pc}}{_LETTER}]",  # hyphens, and Hebrew's geresh
        rf"(?<={_LETTER}\p{{M}}*)\p{{Word_Break=MidLetter}}{_LETTER}",  # col·lecció
        r"(?<=\d)[\p{Word_Break=MidNum}\p{Word_Break=Numeric}]\d",  # ٣٫١٤
        r"(?<=\d)[\p{Sm}°]|\p{Sm}\d",  # 20°, −5
    ]
)
_SIGN = r"[\p{P}\p{Sc}\p{Sm}\p{So}\p{Emoji_Modifier}]"
_MARKS = rf"{EMOJI}|(?={_SIGN})(?!{_PART_OF_A_WORD}).\p{{M}}*"
_INVISIBLE = r"[\p{Default_Ignorable_Code_Point}\x80-\x9f]"
UNSPACED = r"\p{Line_Break=Complex_Context}"  # Thai, Lao, Khmer, Burmese
_SMALL_LETTER_AND_STOP = r"(?<![\w.'’-])[[\p{Ll}\p{Lo}]--\p{ASCII}](?=\.(?![\w.]))"


@cache
def compiled(pattern: str) -> Any:
    """Compile a pattern of the `regex` module, when it is first needed."""
    return regex.compile(pattern, regex.VERSION1)


def visible(text: str) -> str:
    """Remove soft hyphens, joiners, direction marks and the like, except inside emoji."""
    if text.isascii() or not compiled(_INVISIBLE).search(text):
        return text
    text = compiled(rf"(?<={UNSPACED})\u200b(?={UNSPACED})").sub(" ", text)  # their word space
    return compiled(f"({EMOJI})|{_INVISIBLE}").sub(r"\1", text)


def set_apart(text: str, abbreviations: frozenset[str]) -> str:
    """Put spaces around each mark and emoji, but for those that NLTK's rules know: ASCII's and ’.

    The text must still have its capitals.
    """

    def unless_abbreviated(letter: Any) -> str:  # я. is no initial, unlike Я.
        return letter[0] if letter[0] in abbreviations else f"{letter[0]} "

    text = compiled(_SMALL_LETTER_AND_STOP).sub(unless_abbreviated, text)
    text = compiled(_MARKS).sub(rf" {MARK}\g<0> ", text)
    return compiled(rf"{MARK}(?=\p{{Sentence_Terminal}})").sub(ENDING_MARK, text)
