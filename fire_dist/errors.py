"""The errors that a user can mend. The command line prints each as one line."""

import difflib
import importlib
from collections.abc import Sequence
from types import ModuleType


class UserError(ValueError):
    """Bad input. The message names the cause and the cure."""


class DamagedError(UserError):
    """A stored file is missing, truncated or altered."""


class CorpusError(UserError):
    """A corpus cannot be read as it is, so no work on it is worth keeping."""


class DivergedError(UserError):
    """Training left the finite numbers, or the loss exploded."""


class UnknownWordError(UserError, KeyError):
    """The word has no row in the model."""

    __str__ = UserError.__str__  # KeyError would quote the whole message


def suggestion(typed: str, known: Sequence[str]) -> str:
    """Return '; did you mean ...?' with the nearest spellings, or nothing."""
    near = difflib.get_close_matches(typed[:100], known, n=3, cutoff=0.75)
    return f"; did you mean {', '.join(map(repr, near))}?" if near else ""


def unknown_word(word: str, known: Sequence[str]) -> UnknownWordError:
    """Return the error for `word`, with the nearest spellings among the `known`."""
    advice = suggestion(word.lower(), known)
    return UnknownWordError(f"{word[:100]!r} is not in the vocabulary{advice}")


def refuse_one_text(words: object, noun: str = "words") -> None:
    """Refuse a string where a list belongs, since it would be read letter by letter."""
    if isinstance(words, str):
        raise UserError(f"a list of {noun} is needed, not the string {words[:100]!r}")


def require_one_text(sentence: object) -> None:
    if not isinstance(sentence, str):
        raise UserError(
            f"a sentence is one string, not {sentence!r:.100}: join its words with spaces"
        )


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        cure = f"run pip install 'fire-dist[{extra}]'"
        raise UserError(f"{module} is not installed: {cure}") from error
