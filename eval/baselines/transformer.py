"""BERT, RoBERTa and their kin behind the scorer's interface. A text is the mean of its last hidden states."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from eval import clusters
from eval.scorers import SENSE_POINTS, CosineScorer, Encoded
from fire_dist import rows
from fire_dist.dataset import Dataset
from fire_dist.errors import UserError, require

MAX_TOKENS = 128
_BATCH = 64
_CONTEXT = 8  # corpus words on each side of a word whose senses are counted

Span = tuple[int, int]  # of characters


class Encoder:
    def __init__(self, name: str) -> None:
        """`name` is a folder or a name on the Hugging Face hub. Only safetensors are read, and no code is run."""
        transformers = require("transformers", "transformers")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            network = transformers.AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise UserError(f"cannot load {name!r}, by name or as a folder: {error!s:.200}") from error
        self.network: Any = network.to("cuda" if torch.cuda.is_available() else "cpu").eval()

    def forward(self, texts: Sequence[str], spans: Sequence[Span] | None = None) -> torch.Tensor:
        """[texts, hidden]: the mean over the subwords of each text, or of its span."""
        options = {"padding": True, "truncation": True, "max_length": MAX_TOKENS, "return_offsets_mapping": True}
        batch = self.tokenizer(list(texts), return_tensors="pt", **options).to(self.network.device)
        starts, stops = batch.pop("offset_mapping").unbind(-1)  # both 0 for padding and special tokens
        chosen = stops > starts
        if spans:
            first, last = torch.tensor(spans, device=starts.device).T[..., None]
            chosen &= (stops > first) & (starts < last)
        states = self.network(**batch).last_hidden_state
        return (states * chosen[..., None]).sum(1) / chosen.sum(1, keepdim=True).clamp(min=1)

    @torch.inference_mode()
    def encode(self, texts: Sequence[str], spans: Sequence[Span] | None = None) -> np.ndarray:
        """Unit vectors. Texts of like length share a batch, so that little is padding."""
        vectors = np.zeros((len(texts), self.network.config.hidden_size), np.float32)
        order = np.argsort([len(text) for text in texts], kind="stable")
        for part in (order[start : start + _BATCH] for start in range(0, len(order), _BATCH)):
            vectors[part] = self.forward([texts[i] for i in part], spans and [spans[i] for i in part]).float().cpu()
        return rows.unit(vectors)


def _span(words: Sequence[str], place: int) -> Span:
    start = sum(len(word) + 1 for word in words[:place])
    return start, start + len(words[place])


class TransformerScorer(CosineScorer):
    """It could read any word, but counts as knowing the dataset's, so that it is scored on the others' pairs."""

    def __init__(self, encoder: Encoder, dataset: Dataset, contexts: int = SENSE_POINTS) -> None:
        self.encoder, self.dataset, self.vocabulary, self.contexts = encoder, dataset, dataset.vocabulary, contexts
        self._words: dict[str, np.ndarray] = {}

    def words(self, words: Sequence[str]) -> Encoded:
        new = [word for word in dict.fromkeys(words) if word not in self._words]
        self._words |= dict(zip(new, self.encoder.encode(new), strict=True))
        return np.array([self._words[word] for word in words])

    def sentences(self, sentences: Sequence[str], focus: Sequence[int] | None = None) -> Encoded:
        spans = [_span(text.split(" "), place) for text, place in zip(sentences, focus, strict=True)] if focus else None
        return self.encoder.encode(sentences, spans)

    def neighborhood(self, word: str) -> tuple[list[str], np.ndarray]:
        """The word's vectors in its contexts in the corpus, each labelled with the words around it."""
        row = self.vocabulary.find(word)
        places: np.ndarray = np.zeros(0, int)
        for index in range(self.dataset.shard_count if row else 0):
            if len(places) < 20 * self.contexts:
                found = np.flatnonzero(self.dataset.shard(index).tokens == row)
                places = np.append(places, self.dataset.starts[index] + found)
        if len(places) < 2:
            return [], np.zeros((0, 2))
        texts, spans, labels = [], [], []
        for place in np.random.default_rng(0).permutation(places)[: self.contexts].tolist():
            start = max(place - _CONTEXT, 0)
            ids, _ = self.dataset.read(start, min(place + _CONTEXT + 1, self.dataset.tokens), 1)
            words, at = [self.vocabulary.words[i] for i in ids], place - start
            texts.append(" ".join(words))
            spans.append(_span(words, at))
            labels.append(" ".join(words[max(at - 1, 0) : at + 2]))
        return labels, clusters.to_plane(self.encoder.encode(texts, spans))
