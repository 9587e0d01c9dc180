"""Training transformers: a small RoBERTa on the corpus alone, and any one as a Siamese network on labelled pairs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from eval.baselines.text import Training
from eval.baselines.transformer import MAX_TOKENS, Encoder
from eval.pair_files import Pairs
from fire_dist.errors import require
from fire_dist.vocabulary import normalize

_SUBWORDS, _LAYERS, _HEADS = 8000, 2, 4
_SEQUENCE_WORDS, _BATCH = 48, 32


def _descend(network: Any, losses: Iterable[torch.Tensor], steps: int, rate: float) -> list[float]:
    """AdamW with a short warm-up and a linear fall. `losses` computes each loss when it is asked for."""
    optimizer = torch.optim.AdamW(network.parameters(), rate)
    warm = steps // 20 + 1
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warm, max(1 - step / steps, 0))
    )
    network.train()
    history = []
    for loss in losses:
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        history.append(loss.item())
    network.eval()
    return history


def pretrain_roberta(training: Training, folder: str) -> list[float]:
    """A two-layer RoBERTa with about `dimensions` hidden units, by masked subwords. Returns each step's loss."""
    transformers = require("transformers", "transformers")
    torch.manual_seed(training.settings.seed)
    sample = (" ".join(passage) for passage in training.passages(min(1, 3e6 / training.dataset.tokens)))
    tokenizer = transformers.RobertaTokenizer(add_prefix_space=True).train_new_from_iterator(
        sample, _SUBWORDS, show_progress=False
    )
    hidden = _HEADS * round(training.dimensions / _HEADS)
    sizes = {
        "hidden_size": hidden,
        "intermediate_size": 4 * hidden,
        "num_hidden_layers": _LAYERS,
        "num_attention_heads": _HEADS,
    }
    positions = {
        "max_position_embeddings": MAX_TOKENS + 2 + tokenizer.pad_token_id,
        "pad_token_id": tokenizer.pad_token_id,
    }
    network = transformers.RobertaForMaskedLM(
        transformers.RobertaConfig(vocab_size=len(tokenizer), **sizes, **positions)
    )
    network.to("cuda" if torch.cuda.is_available() else "cpu")
    mask = transformers.DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.15)

    def losses() -> Iterator[torch.Tensor]:
        words: list[str] = []
        for passage in training.passages(training.epochs):
            words += passage
            while len(words) >= _SEQUENCE_WORDS * _BATCH:
                texts = [" ".join(words[i * _SEQUENCE_WORDS :][:_SEQUENCE_WORDS]) for i in range(_BATCH)]
                del words[: _SEQUENCE_WORDS * _BATCH]
                batch = mask(tokenizer(texts, truncation=True, max_length=MAX_TOKENS)["input_ids"])
                batch = {name: tensor.to(network.device) for name, tensor in batch.items()}
                labels = batch.pop("labels")  # the output layer is most of the cost, so it sees only masked places
                masked = network.roberta(**batch).last_hidden_state[labels >= 0]
                yield torch.nn.functional.cross_entropy(network.lm_head(masked), labels[labels >= 0])

    steps = int(training.epochs * training.dataset.tokens / _SEQUENCE_WORDS / _BATCH) + 1
    history = _descend(network, losses(), steps, 2e-3)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return history


def tune_siamese(encoder: Encoder, pairs: Pairs, folder: str, seed: int = 0, epochs: int = 4) -> list[float]:
    """Fit the cosine of a pair's two texts to its score, scaled to [0, 1]. Returns each step's loss."""
    torch.manual_seed(seed)
    gold = torch.tensor((pairs.gold - pairs.gold.min()) / (np.ptp(pairs.gold) or 1), dtype=torch.float32)
    batches = [batch for _ in range(epochs) for batch in torch.randperm(len(pairs)).split(16)]

    def loss(batch: torch.Tensor) -> torch.Tensor:
        left, right = (encoder.forward([texts[i] for i in batch]) for texts in (pairs.left, pairs.right))
        return torch.nn.functional.mse_loss(torch.cosine_similarity(left, right), gold[batch].to(left.device))

    history = _descend(encoder.network, map(loss, batches), len(batches), 5e-5)
    encoder.network.save_pretrained(folder)
    encoder.tokenizer.save_pretrained(folder)
    return history


def leaks(trained_on: Pairs, tests: Sequence[Pairs]) -> list[str]:
    """A warning for each test set that shares pairs, in either order, with the training pairs."""

    def keys(pairs: Pairs) -> list[frozenset[str]]:
        return [frozenset(map(normalize, pair)) for pair in zip(pairs.left, pairs.right, strict=True)]

    seen = set(keys(trained_on))
    shared = [(test, sum(key in seen for key in keys(test))) for test in tests]
    return [
        f"{count} of the {len(test)} pairs of {test.name} are among its training pairs"
        for test, count in shared
        if count
    ]
