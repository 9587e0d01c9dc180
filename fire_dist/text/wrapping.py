"""Text whose lines were broken by a printer or a scanner, and not by its author."""

import re
from functools import cache
from itertools import pairwise

from fire_dist.text.masks import mask, unmasked

_HYPHENS = "-\u2010\u00ad¬⸗"
_SAMPLE_CHARS = 16_384
_WIDTHS = range(30, 161)  # of a page, in columns
_STOP = re.compile(r"""[.?!](?=["'”’)]*(\s|$))|[。？！।؟]""")
_FINAL_STOP = re.compile(r"""[.?!。？！।؟]["'”’)」]*$""")
_LINES_PER_SENTENCE = 20  # at most, on average

_WIDE = "[\u2e80-\u9fff\uff00-\uffef]"  # Chinese and Japanese, with their marks
_BREAK = r"[^\S\n]*+\n[^\S\n]*+"
_BROKEN_WORD = re.compile(rf"[{_HYPHENS}](?<=\w.){_BREAK}(?=(\w+))")
_BROKEN_RUN = re.compile(rf"(?<={_WIDE}){_BREAK}(?={_WIDE})")
_LINE_ENDS = re.compile(r"\n(?:[^\S\n]*\n)*")
_LAST_WORD = re.compile(r"\w*$")


def _width(line: str) -> int:
    return len(line) + len(re.findall(_WIDE, line))  # a wide character takes two columns


def is_wrapped(text: str) -> bool:
    """Return whether a text is prose, most of whose lines end only because they are full."""
    sample = unmasked(text[:_SAMPLE_CHARS])
    lines = [line.rstrip() for line in sample.split("\n")]
    breaks = [(line, following) for line, following in pairwise(lines) if line and following]
    if not breaks or len(_STOP.findall(sample)) * _LINES_PER_SENTENCE < len(breaks):
        return False
    widths = sorted(_width(line) for line in lines if line)
    page = widths[len(widths) * 9 // 10]
    full = [
        (line, following.lstrip())
        for line, following in breaks
        if _width(line) + min(len(following.split()[0]), 20) >= 0.85 * page
        and not _FINAL_STOP.search(line)
    ]
    are_most = sum(len(line) for line, _ in full) >= 0.6 * sum(len(line) for line, _ in breaks)
    capitals = sum(following[0].isupper() and not following.isupper() for _, following in full)
    return page in _WIDTHS and are_most and capitals <= 0.5 * len(full)


def may_break_a_word(line: str) -> bool:
    """Return whether a wrapped line may end inside a word."""
    last = line.rstrip()[-1:]
    return bool(last) and (last in _HYPHENS or (last.isalpha() and _width(last) == 2))


def unwrapped(text: str) -> str:
    """Mask single line ends, so that only an empty line ends a passage, and mend broken words."""

    @cache
    def compounds() -> set[str]:
        return {word for word in re.findall(r"[\w-]+", unmasked(text).lower()) if "-" in word}

    def hyphen(broken: re.Match[str]) -> str:
        """Keep that of Anglo-Saxon and of covid-19, and of a word that has one inside a line."""
        line = broken.string[max(broken.start() - 40, 0) : broken.start()]
        before, after = _LAST_WORD.findall(line)[0], broken[1]
        is_name = after[0].isupper() and not before.isupper()
        has_digit = before[-1].isdigit() or after[0].isdigit()
        return "-" * (is_name or has_digit or f"{before}-{after}".lower() in compounds())

    mended, _ = mask(_BROKEN_WORD, hyphen, text)
    if not mended.isascii():
        mended, _ = mask(_BROKEN_RUN, "", mended)
    return mask(_LINE_ENDS, lambda ends: " " if ends[0] == "\n" else "\n", mended)[0]
