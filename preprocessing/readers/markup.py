"""HTML's tags and escapes, which find their way into all kinds of text."""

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
# What WikiExtractor leaves, also in its records. A pattern with a fixed start is found fast.
WIKI_LEFT_OVERS = [*map(re.compile, ["Section::::", "BULLET::::-?", "__(?:TOC|[A-Z]{5,20})__"])]
ESCAPE = re.compile(r"&(?:amp;)*(?:[a-zA-Z][a-zA-Z0-9]{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")


def _unescaped(escape: re.Match[str]) -> str:
    """It may have been escaped again and again. html.unescape would also read &notes; as ¬es;"""
    name = re.sub("^(amp;)+(?=.)", "", escape[0][1:])
    if name[0] == "#":
        return clean(html.unescape(f"&{name}").replace("\n", " "))
    return html.entities.html5.get(name, f"&{name}")


def unescaped(text: str) -> str:
    return ESCAPE.sub(_unescaped, text)


def without_tags(text: str) -> tuple[str, int]:
    """With their number. A link or an emphasis may be part of a word, and so leaves no space."""
    return TAG.subn(lambda tag: "" if tag["inline"] else " ", _CODE.sub(" ", text))
