"""Queries as people type them."""

import logging
import re
from typing import Literal, NamedTuple

import numpy as np

from fire_dist.query.blend import Blend, Lexicon, Sum

log = logging.getLogger(__name__)

_DASH = "[-−–—]"
# After a space, unlike a hyphen.
_MINUS = re.compile(rf"(?<=[^+\s])\s+{_DASH}\s*(?=[^-\s]|-[\d.])")
_NUMBER = r"-?(?![1-9]\d{0,2},\d{3}\b)\d{0,6}[.,]?\d{1,6}"  # but not 1,000: it may be 1 or 1000
_TERM = re.compile(rf"(?P<minus>-\s+)?(?:(?P<weight>{_NUMBER})\s*[*×·]\s*)?(?P<word>\S.*)")
_LOOSE_TERM = re.compile(rf"(?P<minus>-\s+)?(?:(?P<weight>{_NUMBER})\s*[*×·\s]\s*)?(?P<word>\S.*)")
_MOST_WORDS_A_TERM = 3


class Reading(NamedTuple):
    """How a typed query was understood."""

    kind: Literal["word", "sum", "sentence"]
    blend: Blend


def _sum(model: Lexicon, terms: list[re.Match[str]]) -> Reading:
    def weighted(term: re.Match[str]) -> Blend:
        weight = float((term["weight"] or "1").replace(",", "."))
        is_one = len(term["word"].split()) == 1 or term["word"] in model
        blend = model[term["word"]] if is_one else model.sentence(term["word"])
        return (-weight if term["minus"] else weight) * blend

    first, *others = map(weighted, terms)
    is_word = not (others or terms[0]["weight"] or terms[0]["minus"]) and first.guessed
    return Reading("word" if is_word else "sum", sum(others, first))


def _is_known_phrase(model: Lexicon, text: str) -> bool:
    words = text.split()
    return text in model or (len(words) <= _MOST_WORDS_A_TERM and all(w in model for w in words))


def read_query(model: Lexicon, text: str) -> Reading:
    """Read a text as a word of the model, else as a sum of words, else as a sentence.

    With a plus sign and only known words, a sum may be written loosely: `0.5 bank + new york`.
    """
    if text in model or not text:
        return Reading("word", model[text])
    summands = [summand.strip() for summand in _MINUS.sub("+- ", text).split("+")]
    terms = [term for term in map(_TERM.fullmatch, summands) if term]
    if len(terms) < len(summands) and " " not in text:
        return Reading("word", model[text])
    if len(terms) < len(summands):
        return Reading("sentence", model.sentence(text))
    if all(len(term["word"].split()) == 1 or term["word"] in model for term in terms):
        return _sum(model, terms)
    loose = [term for term in map(_LOOSE_TERM.fullmatch, summands) if term]
    if "+" in text and all(_is_known_phrase(model, term["word"]) for term in loose):
        return _sum(model, loose)
    return Reading("sentence", model.sentence(text))


def left_out(sentence: Blend, text: str) -> list[str]:
    """Return the distinct words of a text that its model lacks, and could not guess."""
    model, guessed = sentence.model, set(sentence.guessed)
    words = dict.fromkeys(model.tokens(text))
    return [word for word in words if word not in model and word not in guessed]


def log_guesses(blend: Sum) -> None:
    if blend.guessed:
        log.info("not in the vocabulary, so guessed from spelling: %.100s", " ".join(blend.guessed))


def parse_query(model: Lexicon, text: str) -> Blend:
    """Read a query, and log what was left out or guessed, so that no slip passes unseen."""
    kind, blend = read_query(model, text)
    if kind == "sentence":
        if "+" in text or _MINUS.search(text):
            log.info("%.100r is read as a sentence: a sum is like river + 0.5*bank - money", text)
        if unknown := left_out(blend, text):
            log.info("left out, since the model lacks them: %.100s", " ".join(unknown))
    log_guesses(blend)
    return blend


def _digits(weight: float) -> str:
    """Write a weight to two decimals, or two digits if it is small, with no exponent."""
    return np.format_float_positional(weight, 2, fractional=abs(weight) >= 0.1, trim="-")


def written(blend: Sum) -> str:
    """Write a sum as people do, and as `read_query` reads it: river + 0.5*bank - money"""
    parts = []
    for word, weight in zip(blend.words, blend.weights.tolist(), strict=True):
        factor = "" if abs(weight) == 1 else f"{_digits(abs(weight))}*"
        parts += ["-" if weight < 0 else "+", factor + word]
    if parts[0] == "-":
        parts[1] = f"{_digits(float(blend.weights[0]))}*{blend.words[0]}"
    return " ".join(parts[1:])
