"""Punctuation marks, emoji and invisible characters of any script, by their Unicode properties.

ASCII's marks and the apostrophe ’ are left to NLTK's rules.
"""

from functools import cache
from typing import Any

# `set_apart` puts one of these before each mark. Cleaned text has neither.
MARK, ENDING_MARK = "\x04", "\x05"

_PICTURE = r"\p{Extended_Pictographic}[\p{Emoji_Modifier}\p{M}\U000e0020-\U000e007f]*"
_FLAG = r"\p{Regional_Indicator}{2}"
_KEYCAP = r"[#*0-9]\ufe0f?\u20e3"
_EMOJI = rf"{_PICTURE}(?:\u200d{_PICTURE})*|{_FLAG}|{_KEYCAP}"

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
_MARKS = rf"{_EMOJI}|(?={_SIGN})(?!{_PART_OF_A_WORD}).\p{{M}}*"
_INVISIBLE = r"[\p{Default_Ignorable_Code_Point}\x80-\x9f]"
_UNSPACED = r"\p{Line_Break=Complex_Context}"  # Thai, Lao, Khmer, Burmese
_IDEOGRAPHIC = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
_SMALL_LETTER_AND_STOP = r"(?<![\w.'’-])[[\p{Ll}\p{Lo}]--\p{ASCII}](?=\.(?![\w.]))"

_LONGEST_MEAN_WORD = {_IDEOGRAPHIC: 4, _UNSPACED: 9}  # in characters, once text is segmented


@cache
def _compiled(pattern: str) -> Any:
    import regex  # slow to import, and ASCII text does without

    return regex.compile(pattern, regex.VERSION1)


def visible(text: str) -> str:
    """Remove soft hyphens, joiners, direction marks and the like, except inside emoji."""
    if text.isascii() or not _compiled(_INVISIBLE).search(text):
        return text
    text = _compiled(rf"(?<={_UNSPACED})\u200b(?={_UNSPACED})").sub(" ", text)  # their word space
    return _compiled(f"({_EMOJI})|{_INVISIBLE}").sub(r"\1", text)


def set_apart(text: str, abbreviations: frozenset[str]) -> str:
    """Put spaces around each mark and emoji. The text must still have its capitals."""

    def unless_abbreviated(letter: Any) -> str:  # я. is no initial, unlike Я.
        return letter[0] if letter[0] in abbreviations else f"{letter[0]} "

    text = _compiled(_SMALL_LETTER_AND_STOP).sub(unless_abbreviated, text)
    text = _compiled(_MARKS).sub(rf" {MARK}\g<0> ", text)
    return _compiled(rf"{MARK}(?=\p{{Sentence_Terminal}})").sub(ENDING_MARK, text)


def needs_segmenting(text: str) -> bool:
    """Return whether much of a text is in a script without spaces, and is not yet segmented."""
    if text.isascii():
        return False
    for script, longest_mean in _LONGEST_MEAN_WORD.items():
        runs = _compiled(f"{script}+").findall(text)
        if sum(map(len, runs)) > max(len(text) / 5, longest_mean * len(runs)):
            return True
    return False
