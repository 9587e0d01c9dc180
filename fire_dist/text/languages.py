"""The rules that depend on the language: abbreviations, and the lower case of I in two of them."""

import re
from functools import cache

from fire_dist.errors import UserError, suggestion

# Words after which a full stop ends no sentence.
_ABBREVIATIONS = {
    "en": """mr mrs ms dr prof st mt jr sr rev gen col lt sgt capt gov sen vs inc ltd corp co vol pp
        ca cf approx e.g i.e u.s u.k u.n d.c a.m p.m b.c a.d ph.d""",
    "de": """dr prof hr fr st nr str bzw ca vgl usw evtl ggf inkl sog bspw abs bd jh mio mrd geb
        z.b d.h u.a z.t v.a u.u i.d.r""",
    "es": "sr sra srta dr dra prof ud uds pág núm art av aprox ej p.ej ee uu a.c d.c",
    "fr": "mm mme mlle dr pr st ste cf av apr env éd chap pp p.ex c.-à-d j.-c",
    "it": "sig sigg dott prof avv ing pag pp cfr ca es a.c d.c",
    "nl": "dhr mevr mr dr prof drs ir nr blz bijv ca zgn o.a d.w.z m.a.w t.o.v",
    "pl": "dr prof mgr inż ul al nr np tzw tj tzn ok św ks godz tys m.in",
    "pt": "sr sra dr dra prof av pág núm art ex p.ex a.c d.c",
    "ru": "г гг в вв ул д стр с см проф акад тыс млн млрд руб напр т т.е т.к т.н н.э",
    "tr": "dr prof doç yrd av sn bkz örn vb vs cad sok mah yy t.c m.ö m.s",
}
_NAMES = {
    "az": "azerbaijani azeri aze",
    "de": "german deutsch deu ger",
    "en": "english eng",
    "es": "spanish español spa",
    "fr": "french français fra fre",
    "it": "italian italiano ita",
    "ja": "japanese 日本語 jpn jp",
    "nl": "dutch nederlands nld dut",
    "pl": "polish polski pol",
    "pt": "portuguese português por",
    "ru": "russian русский rus",
    "th": "thai ไทย tha",
    "tr": "turkish türkçe tur",
    "zh": "chinese mandarin 中文 zho chi cn",
}
_CODES = {name: code for code, names in _NAMES.items() for name in names.split()}

WITH_DOTLESS_I = ("az", "tr")
WITH_CAPITAL_NOUNS = ("de", "lb")  # Haus is a noun, and haus a form of hausen
WITH_ORDINAL_STOP = ("cs", "da", "de", "fi", "hu", "nb", "pl", "tr")  # 3. Oktober
# These are abbreviations only as titles: Ms., but not 120 ms. or relapsing MS.
ALSO_WORDS = frozenset(
    ["ms", "st", "mt", "co", "gen", "col", "rev", "sen", "hr", "mm", "art", "av", "ex", "al", "ok"]
)


def code_of(language: str) -> str:
    """Return `tr` for tr, TR, tr-TR or Turkish. An unknown code passes, with no special rules."""
    name = re.split("[-_]", language.strip().lower())[0]
    if name not in _CODES and not re.fullmatch("[a-z]{2,3}", name):
        advice = suggestion(name, list(_CODES))
        raise UserError(f"language must be a code such as en, de or hi, not {language!r}{advice}")
    return _CODES.get(name, name)


@cache
def abbreviations(code: str) -> frozenset[str]:
    return frozenset(_ABBREVIATIONS.get(code, "").split())
