"""Queries as people type them."""

import logging
import re
from itertools import starmap
from typing import Literal, NamedTuple

import numpy as np

from fire_dist.errors import UnknownWordError, UserError
from fire_dist.query.blend import Blend, Lexicon, Sum

log = logging.getLogger(__name__)

_DASH = "[-−–—]"
# After a space, unlike a hyphen.
_MINUS = re.compile(rf"(?<=[^+\s])\s+{_DASH}\s*(?=[^-\s]|-[\d.])")
_NUMBER = r"-?(?![1-9]\d{0,2},\d{3}\b)\d{0,6}[.,]?\d{1,6}"  # but not 1,000: it may be 1 or 1000
_TIMES = r"\s*[*×·]\s*"
_AFTER = rf"(?:{_TIMES}(?P<factor>{_NUMBER})|\s*/\s*(?P<divisor>{_NUMBER}))?"
_TERM = re.compile(rf"(?P<minus>-\s+)?(?:(?P<weight>{_NUMBER}){_TIMES})?(?P<word>\S.*?){_AFTER}")
_LOOSE_TERM = re.compile(_TERM.pattern.replace(_TIMES, rf"(?:{_TIMES}|\s+)", 1))
_PLAIN_TERM = re.compile(r"(?P<minus>-\s+)?(?P<word>\S.*)")
_BARE_OPERATOR = re.compile(r"(?<!\S)[*×/](?!\S)")
_FRACTION = re.compile(r"\d+/\d+")
_SENSE_ID = re.compile(r"(\w[\w'’-]*)#(\w+)")
_HOW_TO_ADD = "a sum is written like river + 0.5*bank - money"
_MOST_WORDS_A_TERM = 3


class Reading(NamedTuple):
    """How a typed query was understood."""

    kind: Literal["word", "sum", "sentence"]
    blend: Blend


class _Term(NamedTuple):
    weight: float
    words: str


def _term(model: Lexicon, summand: str, pattern: re.Pattern[str]) -> _Term:
    """Part a summand's weight from its words. A word such as 24/7 has no weight in it."""
    plain, weighted = _PLAIN_TERM.fullmatch(summand), pattern.fullmatch(summand)
    assert plain and weighted, "the summand is not empty"
    is_word = plain["word"] in model or _FRACTION.fullmatch(plain["word"])
    parts = (plain if is_word else weighted).groupdict()
    weight, factor, divisor = (
        float((parts.get(name) or "1").replace(",", "."))
        for name in ("weight", "factor", "divisor")
    )
    if not divisor:
        raise UserError(f"{summand[:100]!r} divides by zero")
    return _Term(weight * factor / divisor * (-1 if parts["minus"] else 1), parts["word"])


def _summands(model: Lexicon, text: str) -> list[str]:
    """Split a text at its signs. In a sum with no space, king-man+woman, a hyphen is one too."""
    summands = [summand.strip() for summand in _MINUS.sub("+- ", text).split("+")]
    if " " in text or len(summands) == 1 or not all(summands):
        return summands

    def split(summand: str) -> list[str]:
        parts = re.sub(rf"(?<=\w){_DASH}(?=\w)", "+- ", summand).split("+")
        is_word, *are_known = (
            _term(model, each, _TERM).words in model for each in [summand, *parts]
        )
        return parts if all(are_known) and not is_word else [summand]

    return [part for summand in summands for part in split(summand)]


def _word(model: Lexicon, word: str) -> Blend:
    try:
        return model[word]
    except UnknownWordError as error:
        if set(word) & set("-*/()"):
            raise UnknownWordError(f"{error} (if you meant a sum: {_HOW_TO_ADD})") from error
        raise


def _sum(model: Lexicon, terms: list[_Term]) -> Reading:
    def weighted(weight: float, words: str) -> Blend:
        first, *others = (_word(model, w) for w in ([words] if words in model else words.split()))
        return weight * (_sentence(model, words) if others else first)

    first, *others = starmap(weighted, terms)
    is_word = not others and terms[0].weight == 1 and first.guessed
    return Reading("word" if is_word else "sum", sum(others, first))


def senses_named_in(model: Lexicon, text: str) -> tuple[str, dict[int, re.Match[str]]]:
    """Return a sentence with bare words in place of its senses' ids, and each id by its token."""
    bare, done, named = "", 0, {}
    for found in _SENSE_ID.finditer(text):
        if found[0] in model or (found[1] in model and found[2].isdecimal()):
            bare, done = bare + text[done : found.start()] + found[1], found.end()
            named[len(model.tokens(bare)) - 1] = found
    bare += text[done:]
    tokens = model.tokens(bare)
    for index, found in named.items():
        if tokens[index : index + 1] != model.tokens(found[1]):
            raise UserError(f"{found[0][:100]!r} is part of a longer word: put spaces around it")
    return bare, named


def _sentence(model: Lexicon, text: str) -> Blend:
    """Read a sentence. A sense that it names has the weight that its word would have."""
    bare, named = senses_named_in(model, text)
    whole = model.sentence(bare)
    if not named:
        return whole
    by_row = dict(zip(whole.rows, whole.weights, strict=True))
    weights = [by_row[model[found[1]].rows[0]] for found in named.values()]
    parts = [
        weight * model[found[0]] for weight, found in zip(weights, named.values(), strict=True)
    ]
    if len(whole.terms) > len(named):
        rest = [token for index, token in enumerate(model.tokens(bare)) if index not in named]
        parts.append((1 - sum(weights)) * model.sentence(" ".join(rest)))
    return sum(parts[1:], parts[0])


def _is_short(words: str) -> bool:
    return len(_BARE_OPERATOR.sub("", words).split()) <= _MOST_WORDS_A_TERM


def _is_plain(model: Lexicon, words: str) -> bool:
    return words in model or all(word in model or word.isalpha() for word in words.split())


def read_query(model: Lexicon, text: str) -> Reading:
    """Read a text as a word of the model, else as a sum of words, else as a sentence.

    With terms of a few plain words, a sum may be written loosely: `0.5 bank - new york`.
    """
    if text in model or not text:
        return Reading("word", model[text])
    summands = _summands(model, text)
    if not all(summands):
        is_word = " " not in text
        return (
            Reading("word", model[text]) if is_word else Reading("sentence", _sentence(model, text))
        )
    terms = [_term(model, summand, _TERM) for summand in summands]
    if all(len(words.split()) == 1 or words in model for _, words in terms):
        return _sum(model, terms)
    terms = [_term(model, summand, _LOOSE_TERM) for summand in summands]
    if all(_is_short(words) for _, words in terms):
        if any(_BARE_OPERATOR.search(words) for _, words in terms):
            raise UserError(f"* and / need a word and a number: {_HOW_TO_ADD}")
        is_arithmetic = len(terms) > 1 or _term(model, text, _TERM).weight != 1
        if is_arithmetic and all(_is_plain(model, words) for _, words in terms):
            return _sum(model, terms)
    return Reading("sentence", _sentence(model, text))


def left_out(sentence: Blend, text: str) -> list[str]:
    """Return the distinct words of a text that its model lacks, and could not guess."""
    model, guessed = sentence.model, set(sentence.guessed)
    words = dict.fromkeys(model.tokens(senses_named_in(model, text)[0]))
    return [word for word in words if word not in model and word not in guessed]


def log_guesses(blend: Sum) -> None:
    if blend.guessed:
        log.info("not in the vocabulary, so guessed from spelling: %.100s", " ".join(blend.guessed))


def parse_query(model: Lexicon, text: str) -> Blend:
    """Read a query, and log what was left out or guessed, so that no slip passes unseen."""
    kind, blend = read_query(model, text)
    if kind == "sentence":
        if "+" in text or _MINUS.search(text):
            log.info("%.100r is read as a sentence: %s", text, _HOW_TO_ADD)
        if unknown := left_out(blend, text):
            log.info("left out, since the model lacks them: %.100s", " ".join(unknown))
    elif any(term.text for term in blend.terms):
        log.info("%.100r is read as %.200s", text, written(blend))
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
