"""Queries as people type them."""

import logging
import re
from typing import TYPE_CHECKING

from fire_dist import tokenizer
from fire_dist.blend import Blend

if TYPE_CHECKING:
    from fire_dist.model import Model

log = logging.getLogger(__name__)

_MINUS = re.compile(r"(?<=[^+\s])\s+[-−]\s*(?=[^-\s]|-[\d.])")  # after a space, unlike a hyphen
_TERM = re.compile(r"(-\s+)?(?:(-?\d{0,6}\.?\d{1,6})\s*\*\s*)?(\S+)")


def _sentence(model: "Model", text: str) -> Blend:
    """A mistyped sum or word would pass unseen, so the log says what counts."""
    blend = model.sentence(text)
    if "+" in text:
        log.info("%.100r is read as a sentence: a sum is written like river + 0.5*bank - money", text)
    if unknown := [word for word in tokenizer.split(text, model.tokenizer["kind"]) if word not in model]:
        log.info("left out, since the model lacks them: %.100s", " ".join(unknown))
    return blend


def parse_query(model: "Model", text: str) -> Blend:
    if text in model or not text:
        return model[text]
    terms = [_TERM.fullmatch(term.strip()) for term in _MINUS.sub("+- ", text).split("+")]
    if not all(terms):
        return _sentence(model, text) if " " in text else model[text]
    blends = [(-1 if term[1] else 1) * float(term[2] or 1) * model[term[3]] for term in terms if term]
    return sum(blends[1:], blends[0])
