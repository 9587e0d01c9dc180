"""Phrases as tokens: new york becomes new_york."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fire_dist.text.tokenizer import MAX_TOKEN_LENGTH, Tokens

JOINER = "_"

_WHOLE = ""  # in the tree, no word: it holds the phrase that ends there


class Phrases:
    """Those of some tokens that are words with `JOINER` between them."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self._tree: dict[str, Any] = {}  # by first word, then by second word, and so on
        for token in tokens:
            if JOINER in token and all(token.split(JOINER)) and len(token) <= MAX_TOKEN_LENGTH:
                branch = self._tree
                for word in token.split(JOINER):
                    branch = branch.setdefault(word, {})
                branch[_WHOLE] = token

    def _found(self, tokens: Tokens) -> list[tuple[int, int, str]]:
        """Start, stop and name: the longest at each place, from the left, within a sentence."""
        distinct = tokens.words.to_pylist()
        may_begin = np.array([word in self._tree for word in distinct], bool)
        words = np.array(distinct, object)[tokens.ids].tolist()
        goes_on = [*(tokens.ends[:-1] == 0).tolist(), False]
        found, free = [], 0
        for start in np.flatnonzero(may_begin[tokens.ids]).tolist():
            if start < free:
                continue
            branch, stop, name = self._tree[words[start]], start + 1, None
            while goes_on[stop - 1] and (branch := branch.get(words[stop])):
                stop += 1
                if _WHOLE in branch:
                    name, free = branch[_WHOLE], stop
            if name:
                found.append((start, free, name))
        return found

    def join(self, tokens: Tokens) -> Tokens:
        """Each phrase takes the place of its last word, and so keeps the end that follows."""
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
        return replace(tokens, words=encoded.dictionary, ids=ids, ends=ends)
