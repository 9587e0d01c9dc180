"""Queries as people type them."""

import logging
import re

from fire_dist.query.blend import Blend
from fire_dist.query.space import WordSpace

log = logging.getLogger(__name__)

_MINUS = re.compile(r"(?<=[^+\s])\s+[-−]\s*(?=[^-\s]|-[\d.])")  # after a space, unlike a hyphen
_TERM = re.compile(r"(?P<minus>-\s+)?(?:(?P<weight>-?\d{0,6}\.?\d{1,6})\s*\*\s*)?(?P<word>\S.*)")


def _sentence(model: WordSpace, text: str) -> Blend:
    """A mistyped sum or word would pass unseen, so the log says what counts."""
    blend = model.sentence(text)
    if "+" in text:
        log.info(
            "%.100r is read as a sentence: a sum is written like river + 0.5*bank - money", text
        )
    if unknown := [word for word in model.tokens(text) if word not in model]:
        log.info("left out, since the model lacks them: %.100s", " ".join(unknown))
    return blend


def _term(model: WordSpace, term: re.Match[str]) -> Blend:
    sign = -1 if term["minus"] else 1
    return sign * float(term["weight"] or 1) * model[term["word"]]


def parse_query(model: WordSpace, text: str) -> Blend:
    """A word of the model, else a sum of words, else a sentence."""
    if text in model or not text:
        return model[text]
    summands = _MINUS.sub("+- ", text).split("+")
    terms = [_TERM.fullmatch(summand.strip()) for summand in summands]
    if not all(
        term and (len(term["word"].split()) == 1 or term["word"] in model) for term in terms
    ):
        return _sentence(model, text) if " " in text else model[text]
    first, *others = (_term(model, term) for term in terms if term)
    return sum(others, first)
