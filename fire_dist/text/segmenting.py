"""Words in the scripts that put no spaces between them, by the dictionaries of ICU."""

from collections import Counter
from collections.abc import Mapping
from types import ModuleType

from fire_dist.errors import require
from fire_dist.text.marks import UNSPACED, compiled

IDEOGRAPHIC = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
_LANGUAGES = ("zh", "yue", "ja", "th", "lo", "km", "my")
_LONGEST_MEAN_WORD = {IDEOGRAPHIC: 4, UNSPACED: 9}  # in characters, once text is segmented
_SMALLEST_SHARE = 0.1  # of a corpus. A few names in an English text are left whole


def require_segmenter() -> ModuleType:
    return require("icu4py.breakers", "segmenting")


def segmented(text: str) -> str:
    """Put a space around each word of Chinese, Japanese, Thai, Lao, Khmer and Burmese."""
    parts = compiled(f"([{IDEOGRAPHIC}{UNSPACED}]+)").split(text)  # every second one is a run
    if runs := "\n".join(parts[1::2]):
        words = require_segmenter().WordBreaker(runs, "")
        parts[1::2] = " ".join(words).split("\n")
    return " ".join(parts)


def measure(text: str) -> Counter[str]:
    """Count a sample's characters, and those of the scripts in which it has no words yet."""
    counts = Counter(characters=len(text))
    for script, longest_mean in () if text.isascii() else _LONGEST_MEAN_WORD.items():
        runs = compiled(f"{script}+").findall(text)
        if (characters := sum(map(len, runs))) > longest_mean * len(runs):
            counts["unsegmented"] += characters
    return counts


def is_needed(counts: Mapping[str, int], language: str = "") -> bool:
    """Decide from the `measure` of a corpus. In one of those languages, any such text is enough."""
    share = 0 if language in _LANGUAGES else _SMALLEST_SHARE
    return counts.get("unsegmented", 0) > share * counts.get("characters", 0)
