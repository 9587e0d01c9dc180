"""Subtitles: SubRip, WebVTT and SubViewer. A cue is a passage."""

import re
from collections.abc import Iterator

from fire_dist.text import markup
from fire_dist.text.masks import clean, mask
from fire_dist.text.stretch import Stretch
from preprocessing.readers.base import Running

_TIME = r"(?:\d+:)?\d\d?:\d\d[,.]\d{1,3}"
_TIMES = rf"^ *{_TIME}(?: *--> *|,){_TIME}.*"
_NAME = r"(?:^ *\d+ *\n|(?:\A|(?<=\n\n)).+\n)"  # of a cue: a number, or its first line
_OPENING = re.compile(rf"{_NAME}?{_TIMES}", re.MULTILINE)
_NO_CUE = re.compile(r"(?:\A|(?<=\n\n))(?:WEBVTT|NOTE|STYLE|REGION)\b.*(?:\n.+)*")
_SUBVIEWER_HEADER = re.compile(r"(?m)^\[(?:END )?(?:INFORMATION|SUBTITLE)\].*(?:\n\[.*)*")
_STYLE = re.compile(r"<[/\w][^<>\n]*>|\{\\[^{}\n]*\}")
_LINE_BREAK = re.compile(r"\n(?!\n)|\[br\]")
_LINE = re.compile(r".*\n|.+")


def _after_last_cue(text: str) -> int:
    gap = text.rfind("\n\n")
    return gap + 2 if gap >= 0 else 0


class Subtitles(Running):
    keeps_line_ends = False
    signature = rf"(?m)\A(WEBVTT\b|\[INFORMATION\])|\A(.*\n){{0,5}}{_TIMES}"
    _last_line = ""

    def _unless_repeated(self, line: re.Match[str]) -> str:
        """Drop a line that rolling captions repeat."""
        last, self._last_line = self._last_line, line[0].strip() or self._last_line
        return "" if last and line[0].strip() == last else line[0]

    def stretches(self) -> Iterator[Stretch]:
        is_webvtt = self.head.text.startswith("WEBVTT")
        for block in self.decoded(_after_last_cue):
            cues = clean(block)
            for pattern in _SUBVIEWER_HEADER, _OPENING, *[_NO_CUE] * is_webvtt:
                cues = markup.without(pattern, cues, self.dropped)
            cues = markup.without_html(mask(_STYLE, "", cues)[0], self.dropped)
            if is_webvtt and "><c>" in self.head.text:
                cues, _ = mask(_LINE, self._unless_repeated, cues)
            yield self.stretch(block, self.paragraphs(mask(_LINE_BREAK, " ", cues)[0]))
        yield self.stretch("\n", "\n")
