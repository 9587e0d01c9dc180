"""From users' texts to the places of words in them, and on to the words' senses."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fire_dist.errors import UserError, require_one_text
from fire_dist.query.sense import sense_id
from fire_dist.query.senses import Senses
from fire_dist.storage.dataset import Text
from fire_dist.text.vocabulary import Vocabulary


def _read(vocabulary: Vocabulary, texts: Sequence[str]) -> tuple[list[list[str]], Text, np.ndarray]:
    """Return each text's tokens, all texts as one, and where each starts in that [texts + 1]."""
    for text in texts:
        require_one_text(text)
    tokens = vocabulary.tokenize_each(texts).lists()
    rows = vocabulary.rows_or_zero(token for line in tokens for token in line)
    starts = np.cumsum([0, *map(len, tokens)])
    is_end = np.zeros(len(rows) + 1, bool)
    is_end[starts] = True
    return tokens, (rows.astype(np.int32), is_end[1:]), starts


def tag_word(senses: Senses, row: int, sentences: Sequence[str]) -> np.ndarray:
    """Return the probabilities [sentences, senses] of the word's first use in each sentence."""
    word = senses.table.vocabulary.words[row]
    _, text, starts = _read(senses.table.vocabulary, sentences)
    places = np.flatnonzero(text[0] == row)
    having, firsts = np.unique(starts.searchsorted(places, "right") - 1, return_index=True)
    if len(having) < len(sentences):
        index = min(set(range(len(sentences))) - set(having.tolist()))
        raise UserError(
            f"sentence {index + 1} lacks the word {word!r} (in that very form): "
            f"{sentences[index]!r:.100}"
        )
    return senses.tag(text, {row: places[firsts]})[row].astype(np.float64)


def tag_texts(senses: Senses, texts: Sequence[str]) -> list[list[str]]:
    """Return each text's tokens, with its likeliest sense's id for each word that has several."""
    tokens, text, starts = _read(senses.table.vocabulary, texts)
    flat = [token for line in tokens for token in line]
    by_row = np.argsort(text[0], kind="stable")
    rows, firsts = np.unique(text[0][by_row], return_index=True)
    all_places = zip(rows.tolist(), np.split(by_row, firsts[1:]), strict=False)
    places = {row: its for row, its in all_places if row and senses.count(row) > 1}
    for row, tags in senses.tag(text, places).items():
        for place, index in zip(places[row].tolist(), tags.argmax(1).tolist(), strict=True):
            flat[place] = sense_id(senses.table.vocabulary.words[row], index)
    return [flat[start:stop] for start, stop in pairwise(starts)]
