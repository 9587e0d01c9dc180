"""BERT, RoBERTa and similar encoders as scorers. A text is the mean of its last hidden states."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from eval.scorers import SENSE_POINTS, CosineScorer, Encoded
from fire_dist import arrays
from fire_dist.errors import UserError, require
from fire_dist.storage.dataset import Dataset
from fire_dist.text.tokenizer import SENTENCE_END

MAX_TOKENS = 128
_BATCH = 64
_CONTEXT = 8  # corpus words on each side of a word whose senses are counted
_CANDIDATES_PER_CONTEXT = 20

Span = tuple[int, int]  # the start and stop of a word, in characters


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


class Encoder:
    """A transformer from a folder or the Hugging Face hub. Only safetensors are read."""

    def __init__(self, name: str) -> None:
        transformers = require("transformers", "transformers")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                name, trust_remote_code=False
            )
            network = transformers.AutoModel.from_pretrained(
                name, use_safetensors=True, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise UserError(
                f"cannot load {name!r}, by name or as a folder: {error!s:.200}"
            ) from error
        self.network: Any = network.to(best_device()).eval()

    def forward(self, texts: Sequence[str], spans: Sequence[Span] | None = None) -> torch.Tensor:
        """Return the mean hidden state over each text, or over its span: [texts, hidden]."""
        batch = self.tokenizer(
            list(texts),
            return_tensors="pt",
            padding=True,
            truncation=True,
            max_length=MAX_TOKENS,
            return_offsets_mapping=True,
        ).to(self.network.device)
        starts, stops = batch.pop("offset_mapping").unbind(-1)
        is_chosen = stops > starts  # both are 0 for padding and special tokens
        if spans:
            first, last = torch.tensor(spans, device=starts.device).T[..., None]
            is_chosen &= (stops > first) & (starts < last)
        states = self.network(**batch).last_hidden_state
        sums = (states * is_chosen[..., None]).sum(1)
        return sums / is_chosen.sum(1, keepdim=True).clamp(min=1)

    @torch.inference_mode()
    def encode(self, texts: Sequence[str], spans: Sequence[Span] | None = None) -> np.ndarray:
        """Return the unit vectors of `forward` for any number of texts, computed in batches."""
        vectors = np.zeros((len(texts), self.network.config.hidden_size), np.float32)
        # Texts of similar length share a batch, so that little is padding.
        by_length = np.argsort([len(text) for text in texts], kind="stable")
        for start in range(0, len(texts), _BATCH):
            batch = by_length[start : start + _BATCH]
            their_spans = [spans[i] for i in batch] if spans else None
            vectors[batch] = self.forward([texts[i] for i in batch], their_spans).float().cpu()
        return arrays.unit(vectors)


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
