"""Which words count as terms, and their stems."""

from collections.abc import Iterable
from unicodedata import category

# Function words only: the lists of scikit-learn and gensim also drop "fire" and "system".
_FUNCTION_WORDS = """
    the this that these those each every either neither another other others some any all both few
    many much more most less such own same and but nor yet for because although though while whereas
    unless whether than then also you your yours yourself yourselves she her hers herself him his
    himself its itself our ours ourselves myself they them their theirs themselves who whom whose
    which what when where why how there here are was were been being has have had having does did
    doing can could may might must shall should will would not about above across after against
    along among around before behind below between beyond down during from into off onto out over
    per since through toward towards under until upon via with within without again already even
    ever however just now often once only still therefore thus too very
"""
STOP_WORDS = frozenset(_FUNCTION_WORDS.split())


def is_term(word: str) -> bool:
    """Return whether a word is a term. Combining marks count as letters: Indic vowels are such."""
    is_alphabetic = all(category(character)[0] in "LM" for character in word)
    return len(word) >= 3 and is_alphabetic and word.lower() not in STOP_WORDS


def stems(words: Iterable[str]) -> list[str]:
    from nltk.stem import PorterStemmer  # a second to import; most queries never need it

    return list(map(PorterStemmer().stem, words))
