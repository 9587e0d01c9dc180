"""Dictionary forms, by simplemma: banks becomes bank."""

from collections.abc import Sequence

import numpy as np

from fire_dist.errors import CorpusError, UserError, require

_WORDS_CHECKED, _SHARE_KNOWN = 1000, 0.7
_USUAL_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "ru")


def require_lemmatizer(language: str) -> None:
    """Raise `UserError` unless words of this language can be lemmatised."""
    try:
        require("simplemma", "lemmas").lemmatize("a", language)
    except UserError:
        raise
    except ValueError as error:
        raise UserError(
            f"there is no lemmatiser for the language {language!r}: leave out --lemmas"
        ) from error


def require_language_of(words: Sequence[str], counts: np.ndarray, language: str) -> None:
    """Raise `CorpusError` if a corpus's commonest words are of another of the usual languages."""
    is_known = require("simplemma", "lemmas").is_known
    common = [row for row, word in enumerate(words[:_WORDS_CHECKED]) if word.isalpha()]

    def is_of(code: str) -> bool:
        known = [row for row in common if is_known(words[row], code)]
        return counts[known].sum() >= _SHARE_KNOWN * counts[common].sum()

    if not is_of(language) and (other := next(filter(is_of, _USUAL_LANGUAGES), None)):
        raise CorpusError(
            f"the text is not in {language!r}, but may be in {other!r}: pass --language"
        )


def lemma(word: str, language: str) -> str:
    """Return a word's lemma. Numbers, ids and marks are their own.

    A lemma may have a lemma (meetings, meeting, meet). The last is taken, so that a word of the
    vocabulary is read as itself in a text.
    """
    if not any(map(str.isalpha, word)) or any(map(str.isdigit, word)):
        return word
    lemmatize = require("simplemma", "lemmas").lemmatize
    forms = []
    while word not in forms:
        forms.append(word)
        word = lemmatize(word, language)
    return min(forms[forms.index(word) :])  # of a cycle, which is nearly always one form
