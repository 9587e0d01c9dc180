"""Words in the scripts that put no spaces between them, by the dictionaries of ICU."""

from collections import Counter
from collections.abc import Mapping
from types import ModuleType

from fire_dist.errors import require
from fire_dist.text.marks import UNSPACED, compiled

IDEOGRAPHIC = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
_LANGUAGES = ("zh", "yue", "ja", "th", "lo", "km", "my")
_LONGEST_MEAN_WORD = {IDEOGRAPHIC: 4, UNSPACED: 9}  # in characters, once text is segmented
_SAMPLES, _SAMPLE_CHARS = 20, 200  # from all over a text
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
    """Count a text's characters, and estimate those of the scripts in which it has no words yet."""
    counts = Counter(characters=len(text))
    starts = range(0, len(text), max(len(text) // _SAMPLES, _SAMPLE_CHARS))
    sample = "\n".join([text[start : start + _SAMPLE_CHARS] for start in starts])
    for script, longest_mean in () if sample.isascii() else _LONGEST_MEAN_WORD.items():
        characters = sum(map(len, compiled(f"{script}+").findall(sample)))
        if characters > longest_mean * len(compiled(rf"{script}\S*").findall(sample)):
            counts["unsegmented"] += -(-characters * len(text) // len(sample))
    return counts


def is_needed(counts: Mapping[str, int], language: str = "") -> bool:
    """Decide from the `measure` of a corpus. In one of those languages, any such text is enough."""
    share = 0 if language in _LANGUAGES else _SMALLEST_SHARE
    return counts.get("unsegmented", 0) > share * counts.get("characters", 0)
