"""BERT, RoBERTa and similar pretrained encoders. They need the extra `transformers`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from fire_dist import arrays
from fire_dist.errors import UserError, require

MAX_TOKENS = 128
_BATCH = 64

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

    def encode_gaps(self, befores: Sequence[str], afters: Sequence[str]) -> np.ndarray:
        """Return the unit vector of a mask between each two texts: of what would fit there."""
        mask = self.tokenizer.mask_token
        if not mask:
            raise UserError("this encoder has no mask token: name one of BERT's kind")
        texts = [before + mask + after for before, after in zip(befores, afters, strict=True)]
        return self.encode(texts, [(len(before), len(before) + len(mask)) for before in befores])
