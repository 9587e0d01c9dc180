"""Text whose lines were broken by a printer or a scanner, and not by its author."""

import re
from collections.abc import Callable
from functools import cache
from itertools import pairwise

from fire_dist.text.masks import mask, unmasked

_HYPHENS = "-\u2010\u00ad¬⸗"
_SAMPLE_CHARS = 16_384
_WIDTHS = range(20, 161)  # of a page, in columns
_STOPS = "。？！।؟۔։።"  # beyond ASCII
_STOP = re.compile(rf"""[.?!](?=["'”’)]*(\s|$))|[{_STOPS}]""")
_FINAL_STOP = re.compile(rf"""[.?!{_STOPS}]["'”’)」]*$""")
_LINES_PER_SENTENCE = 20  # at most, on average

_WIDE = "[\u2e80-\u9fff\uff00-\uffef]"  # Chinese and Japanese, with their marks
_BREAK = r"[^\S\n]*+\n[^\S\n]*+"
_BROKEN_WORD = re.compile(rf"[{_HYPHENS}](?<=\w.)[^\S\n]*+\n\s*+(?=(\w+))")
_BROKEN_RUN = re.compile(rf"(?<={_WIDE}){_BREAK}(?={_WIDE})")
_LINE_ENDS = re.compile(r"\n(?:[^\S\n]*\n)*(?=([^\S\n]*)(.?))")
_AFTER_AN_OPEN_HYPHEN = ("and", "or", "und", "oder", "bzw", "och", "og")  # pre- and post-war
_BEFORE_A_HYPHEN = ("half", "self", "well")
_FULL_LINE = 30  # characters at least
_LAST_WORD = re.compile(r"\w*$")


def _width(line: str) -> int:
    return len(line) + len(re.findall(_WIDE, line))  # a wide character takes two columns


def is_wrapped(text: str) -> bool:
    """Return whether a text is prose, most of whose lines end only because they are full."""
    sample = unmasked(text[:_SAMPLE_CHARS])
    lines = [line.rstrip() for line in sample.split("\n")]
    breaks = [(line, following) for line, following in pairwise(lines) if line and following]
    breaks = breaks or list(pairwise(filter(None, lines)))  # a scan may be double-spaced
    if (
        not breaks
        or sample.islower()
        or len(_STOP.findall(sample)) * _LINES_PER_SENTENCE < len(breaks)
    ):
        return False
    widths = sorted(_width(line) for line in lines if line)
    page = widths[len(widths) * 9 // 10]
    full = [
        (line, following.lstrip())
        for line, following in breaks
        if _width(line) + min(len(following.split()[0]), 20) >= 0.85 * page
        and not ends_a_sentence(line)
    ]
    are_most = sum(len(line) for line, _ in full) >= 0.6 * sum(len(line) for line, _ in breaks)
    capitals = sum(following[0].isupper() and not following.isupper() for _, following in full)
    return page in _WIDTHS and are_most and capitals < 0.8 * len(full)


def ends_a_sentence(line: str) -> bool:
    return bool(_FINAL_STOP.search(line.rstrip()[-5:]))


def _hyphen(before: str, after: str, words: Callable[[], set[str]]) -> str:
    """Return what stands between two parts of a word, given the text's other `words`."""
    if before[-1].isdigit() or after[0].isdigit() or (after[0].isupper() and not before.isupper()):
        return "-"  # covid-19, Anglo-Saxon
    before, after = before.lower(), after.lower()
    if before + after in words():
        return ""
    if after in _AFTER_AN_OPEN_HYPHEN:
        return "- "
    return "-" * (f"{before}-{after}" in words() or before in _BEFORE_A_HYPHEN)


def _between_lines(ends: re.Match[str]) -> str:
    """Return a newline if a paragraph ends here, at an empty line or an indent, or else a space."""
    near = ends.string[max(ends.start() - 200, 0) : ends.start()]
    line, (indent, first) = near.rpartition("\n")[2].rstrip(), ends.groups()
    has_stop = ends_a_sentence(line)
    if ends[0] == "\n":
        return (
            "\n"
            if has_stop and first and len(indent.expandtabs()) > 1 and line[0] != indent[0]
            else " "
        )
    # An empty line inside a sentence is a page's end, or the spacing of a scan.
    is_inside = len(line) >= _FULL_LINE and first.islower() and not has_stop and not near.islower()
    return " " if is_inside else "\n"


def unwrapped(text: str) -> str:
    """Mask the line ends inside paragraphs, and mend the words that they break."""

    @cache
    def words() -> set[str]:
        return set(re.findall(r"[\w-]+", unmasked(text).lower()))

    def mended(broken: re.Match[str]) -> str:
        if broken[0].count("\n") > 1 and not broken[1].islower():
            return broken[0]
        before = _LAST_WORD.findall(broken.string[max(broken.start() - 40, 0) : broken.start()])[0]
        return _hyphen(before, broken[1], words)

    joined, _ = mask(_BROKEN_WORD, mended, text)
    if not joined.isascii():
        joined, _ = mask(_BROKEN_RUN, "", joined)
    return mask(_LINE_ENDS, _between_lines, joined)[0]
