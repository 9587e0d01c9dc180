"""Removing HTML tags and escapes, which turn up in all kinds of text."""

import html
import html.entities
import re

from fire_dist.text.tokenizer import clean

_INLINE = "a|abbr|b|big|cite|code|em|font|i|mark|nowiki|small|span|strong|sub|sup|tt|u"
_BLOCKS = (
    "blockquote|br|center|d[dlt]|div|h[1-6r]|img|li|[ou]l|p|pre|table|t[dhr]|tbody|thead"
    "|article|aside|body|button|caption|figcaption|figure|footer|header|html|main|nav|section"
    "|s|chapter|speaker"  # of sentences, and Europarl's
    "|ref|references|templatestyles|noinclude|onlyinclude|includeonly"  # MediaWiki's
)
_ATTRIBUTES = r"""(?:\s+[\w:-]+=(?:"[^"<>\n]*"|'[^'<>\n]*'|[^\s"'<>]+))*"""

TAG = re.compile(rf"</?(?:(?P<inline>{_INLINE})|{_BLOCKS}){_ATTRIBUTES}\s*/?>", re.IGNORECASE)
_CODE = re.compile(
    r"<(script|style)\b[^<>]*>(?:(?!<\1\b).)*?</\1>|<!--(?:(?!<!--).)*?-->",
    re.IGNORECASE | re.DOTALL,
)
# Markup that WikiExtractor leaves, in its JSON too. Separate patterns with a fixed prefix are fast.
WIKI_LEFT_OVERS = [*map(re.compile, ["Section::::", "BULLET::::-?", "__(?:TOC|[A-Z]{5,20})__"])]
ESCAPE = re.compile(r"&(?:amp;)*(?:[a-zA-Z][a-zA-Z0-9]{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")


def _unescaped(escape: re.Match[str]) -> str:
    """Decode one escape, however often it was escaped. html.unescape would read &notes; as ¬es;."""
    name = re.sub("^(amp;)+(?=.)", "", escape[0][1:])
    if name[0] == "#":
        return clean(html.unescape(f"&{name}").replace("\n", " "))
    return html.entities.html5.get(name, f"&{name}")


def unescaped(text: str) -> str:
    return ESCAPE.sub(_unescaped, text)


def without_tags(text: str) -> tuple[str, int]:
    """Remove tags, and count them. An inline tag leaves no space, as it may be inside a word."""
    return TAG.subn(lambda tag: "" if tag["inline"] else " ", _CODE.sub(" ", text))
