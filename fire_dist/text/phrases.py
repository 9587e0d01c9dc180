"""Phrases as tokens: new york becomes new_york."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fire_dist.text.tokenizer import MAX_TOKEN_LENGTH, Tokens

JOINER = "_"

_END = ""  # the key, in a node of the trie, of the phrase that ends there


class Phrases:
    """Finds phrases in text. They are the given tokens that have `JOINER` between words."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self._tree: dict[str, Any] = {}  # by first word, then by second word, and so on
        for token in tokens:
            if JOINER in token and all(token.split(JOINER)) and len(token) <= MAX_TOKEN_LENGTH:
                branch = self._tree
                for word in token.split(JOINER):
                    branch = branch.setdefault(word, {})
                branch[_END] = token

    def _found(self, tokens: Tokens) -> list[tuple[int, int, str]]:
        """Return (start, stop, phrase) for the longest matches from the left, within sentences."""
        distinct = tokens.words.to_pylist()
        may_begin = np.array([word in self._tree for word in distinct], bool)
        words = np.array(distinct, object)[tokens.ids].tolist()
        continues = [*(tokens.ends[:-1] == 0).tolist(), False]
        found, free = [], 0
        for start in np.flatnonzero(may_begin[tokens.ids]).tolist():
            if start < free:
                continue
            branch, stop, name = self._tree[words[start]], start + 1, None
            while continues[stop - 1] and (branch := branch.get(words[stop])):
                stop += 1
                if _END in branch:
                    name, free = branch[_END], stop
            if name:
                found.append((start, free, name))
        return found

    def join(self, tokens: Tokens) -> Tokens:
        """Join each phrase into one token, which keeps the sentence end of its last word."""
        if not (found := self._found(tokens)):
            return tokens
        starts, stops, names = zip(*found, strict=True)
        lasts = np.array(stops) - 1
        steps = np.zeros(len(tokens.ids), np.int8)
        steps[list(starts)], steps[lasts] = 1, -1
        is_kept = steps.cumsum() == 0
        ids = tokens.ids.copy()
        ids[lasts] = len(tokens.words) + np.arange(len(names))
        words = pa.concat_arrays([tokens.words, pa.array(names, pa.string())])
        encoded = words.take(ids[is_kept]).dictionary_encode()
        ids, ends = encoded.indices.to_numpy(), tokens.ends[is_kept]
        if (spans := tokens.spans) is not None:
            spans = spans.copy()
            spans[lasts, 0] = spans[list(starts), 0]
            spans = spans[is_kept]
        return replace(tokens, words=encoded.dictionary, ids=ids, ends=ends, spans=spans)
