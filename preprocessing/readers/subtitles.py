"""Subtitles: SubRip, WebVTT and SubViewer. A cue is a passage."""

import re
from collections.abc import Iterator

from preprocessing.readers.base import Reader

_TIME = r"(?:\d+:)?\d\d?:\d\d[,.]\d{1,3}"
_TIMES = rf"^ *{_TIME}(?: *--> *|,){_TIME}.*"
_NAME = r"(?:^ *\d+ *\n|(?:\A|(?<=\n\n)).+\n)"  # of a cue: a number, or its first line
_OPENING = re.compile(rf"{_NAME}?{_TIMES}", re.MULTILINE)
_NO_CUE = re.compile(r"(?:\A|(?<=\n\n))(?:WEBVTT|NOTE|STYLE|REGION)\b.*(?:\n.+)*")
_SUBVIEWER_HEADER = re.compile(r"(?m)^\[(?:END )?(?:INFORMATION|SUBTITLE)\].*(?:\n\[.*)*")
_STYLE = re.compile(r"<[/\w][^<>\n]*>|\{\\[^{}\n]*\}")
_LINE_BREAK = re.compile(r"\n(?!\n)")


def _after_last_cue(text: str) -> int:
    gap = text.rfind("\n\n")
    return gap + 2 if gap >= 0 else 0


def _without_repeats(cues: str, last: str) -> tuple[str, str]:
    """Remove the lines that rolling captions repeat. Return the text and its last line."""
    kept = []
    for line in cues.split("\n"):
        if line.strip() != last:
            kept.append(line)
        last = line.strip() or last
    return "\n".join(kept), last


class Subtitles(Reader):
    signature = rf"(?m)\A(WEBVTT\b|\[INFORMATION\])|\A(.*\n){{0,5}}{_TIMES}"

    def blocks(self) -> Iterator[str]:
        is_webvtt = self.head.text.startswith("WEBVTT")
        is_rolling, last_line = is_webvtt and "><c>" in self.head.text, "\n"
        for block in self.decoded(_after_last_cue):
            cues = self.without(_OPENING, self.without(_SUBVIEWER_HEADER, block))
            cues = self.without(_NO_CUE, cues) if is_webvtt else cues
            cues = self.without_html(_STYLE.sub("", cues)).replace("[br]", " ")
            if is_rolling:
                cues, last_line = _without_repeats(cues, last_line)
            yield self.unwrapped(_LINE_BREAK.sub(" ", cues))
        yield "\n"
