"""Masking HTML tags and escapes, which turn up in all kinds of text."""

import html
import html.entities
import re
from collections import Counter

from fire_dist.text.masks import PAD, clean, mask

RECORD_END = "\x02"  # no markup reaches over it

_INLINE = "a|abbr|b|big|cite|code|em|font|i|mark|nowiki|small|span|strong|sub|sup|tt|u"
_BLOCKS = (
    "blockquote|br|center|d[dlt]|div|h[1-6r]|img|li|[ou]l|p|pre|table|t[dhr]|tbody|thead"
    "|article|aside|body|button|caption|figcaption|figure|footer|header|html|main|nav|section"
    "|s|chapter|speaker"  # of sentences, and Europarl's
    "|ref|references|templatestyles|noinclude|onlyinclude|includeonly"  # MediaWiki's
)
_ATTRIBUTES = r"""(?:\s+[\w:-]+=(?:"[^"<>\n]*"|'[^'<>\n]*'|[^\s"'<>]+))*"""

_NO_TYPE = r"(?!(?<=\w<)(?-i:[A-Z])>)"  # List<S> is code
TAG = re.compile(
    rf"<{_NO_TYPE}/?(?:(?P<inline>{_INLINE})|{_BLOCKS}){_ATTRIBUTES}\s*/?>", re.IGNORECASE
)
_CODE = re.compile(
    rf"<(?:(script|style)\b[^<>{RECORD_END}]*>(?:(?!<\1\b)[^{RECORD_END}])*?</\1>"
    rf"|!--(?:(?!<!--)[^{RECORD_END}])*?-->)",
    re.IGNORECASE,
)
# Markup that WikiExtractor leaves, in its JSON too: how each begins, and how it goes on.
_WIKI_LEFT_OVERS = {"Section::::": "", "BULLET::::": "-?", "__": "(?:TOC|[A-Z]{5,20})__"}
ESCAPE = re.compile(r"&(?:amp;)*(?:[a-zA-Z][a-zA-Z0-9]{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")


def _unescaped(escape: re.Match[str]) -> str:
    """Decode one escape, however often it was escaped. html.unescape would read &notes; as ¬es;."""
    name = re.sub("^(amp;)+(?=.)", "", escape[0][1:])
    if name[0] == "#":
        character = html.unescape(f"&{name}")
    else:
        character = html.entities.html5.get(name, f"&{name}")
    return clean(character.replace("\n", " ")).ljust(len(escape[0]), PAD)


def unescaped(text: str) -> str:
    return mask(ESCAPE, _unescaped, text)[0] if "&" in text else text


def without(pattern: re.Pattern[str], text: str, dropped: Counter[str]) -> str:
    """Mask each match as a space, and count it as markup."""
    text, count = mask(pattern, " ", text)
    dropped["markup"] += count
    return text


def without_html(text: str, dropped: Counter[str]) -> str:
    """Mask tags and decode escapes. An inline tag leaves no space, as it may be inside a word."""
    text = unescaped(text)
    if "<" not in text:
        return text
    text, _ = mask(_CODE, " ", text)
    text, count = mask(TAG, lambda tag: "" if tag["inline"] else " ", text)
    dropped["markup"] += count
    return text


def without_wiki_left_overs(text: str, dropped: Counter[str]) -> str:
    for beginning, rest in _WIKI_LEFT_OVERS.items():
        if beginning in text:
            text = without(re.compile(beginning + rest), text, dropped)
    return text
