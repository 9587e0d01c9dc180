"""BERT, RoBERTa and similar encoders as scorers. A text is the mean of its last hidden states."""

from collections.abc import Sequence

import numpy as np

from eval.scorers import SENSE_POINTS, CosineScorer, Encoded
from fire_dist.encoder import Encoder, Span
from fire_dist.storage.dataset import Dataset
from fire_dist.text.tokenizer import SENTENCE_END

_CONTEXT = 8  # corpus words on each side of a word whose senses are counted
_CANDIDATES_PER_CONTEXT = 20


def _span(words: Sequence[str], place: int) -> Span:
    start = sum(len(word) + 1 for word in words[:place])
    return start, start + len(words[place])


class TransformerScorer(CosineScorer):
    """A scorer that counts only the dataset's words as known, to get the other models' pairs."""

    def __init__(self, encoder: Encoder, dataset: Dataset, contexts: int = SENSE_POINTS) -> None:
        self.encoder = encoder
        self.dataset = dataset
        self.vocabulary = dataset.vocabulary
        self.contexts = contexts
        self._words: dict[str, np.ndarray] = {}

    def afresh(self) -> "TransformerScorer":
        return TransformerScorer(self.encoder, self.dataset, self.contexts)

    def words(self, words: Sequence[str]) -> Encoded:
        new = [word for word in dict.fromkeys(words) if word not in self._words]
        self._words |= dict(zip(new, self.encoder.encode(new), strict=True))
        return np.array([self._words[word] for word in words])

    def sentences(self, sentences: Sequence[str], focus: Sequence[int] | None = None) -> Encoded:
        if not focus:
            return self.encoder.encode(sentences)
        spans = [_span(text.split(" "), at) for text, at in zip(sentences, focus, strict=True)]
        return self.encoder.encode(sentences, spans)

    def _uses(self, word: str) -> list[int]:
        """Return a random sample of a word's positions in the corpus, from its first shards."""
        row = self.vocabulary.find(word)
        places: np.ndarray = np.zeros(0, int)
        for index in range(self.dataset.shard_count):
            if not row or len(places) >= _CANDIDATES_PER_CONTEXT * self.contexts:
                break
            found = np.flatnonzero(self.dataset.shard(index).tokens == row)
            places = np.append(places, self.dataset.starts[index] + found)
        return np.random.default_rng(0).permutation(places)[: self.contexts].tolist()

    def nearest(self, word: str) -> tuple[list[str], np.ndarray]:
        """Return the word's contextual vectors in the corpus, labelled with its adjacent words."""
        uses = self._uses(word)
        texts, spans, labels = [], [], []
        for place in uses:
            start = max(place - _CONTEXT, 0)
            stop = min(place + _CONTEXT + 1, self.dataset.tokens)
            ids, _ = self.dataset.read(start, stop, SENTENCE_END)
            words = [self.vocabulary.words[row] for row in ids]
            at = place - start
            texts.append(" ".join(words))
            spans.append(_span(words, at))
            labels.append(" ".join(words[max(at - 1, 0) : at + 2]))
        return labels, self.encoder.encode(texts, spans)
