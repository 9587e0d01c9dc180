"""Training transformers: a small RoBERTa on the corpus, and any encoder on labelled pairs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from eval.baselines.training import Training
from eval.pair_files import Pairs
from fire_dist.encoder import MAX_TOKENS, Encoder, best_device
from fire_dist.errors import require
from fire_dist.text.rules import normalize

_SUBWORDS, _LAYERS, _HEADS = 8000, 2, 4
_SUBWORD_SAMPLE_TOKENS = 3e6
_SEQUENCE_WORDS, _BATCH = 48, 32
_PAIR_BATCH = 16
_PLATEAU = 0.002  # a loss that falls by a smaller share has levelled off


def _optimize(network: Any, losses: Iterable[Tensor], steps: int, rate: float) -> list[float]:
    """Run AdamW with warm-up and linear decay on the lazy `losses`, and return their values."""
    warm_up = steps // 20 + 1

    def rate_factor(step: int) -> float:
        return min((step + 1) / warm_up, max(1 - step / steps, 0))

    optimizer = torch.optim.AdamW(network.parameters(), rate)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, rate_factor)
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


def _new_roberta(transformers: Any, training: Training) -> tuple[Any, Any]:
    """Return a tokeniser that is fitted to the corpus, and an untrained network for it."""
    share = min(1, _SUBWORD_SAMPLE_TOKENS / training.dataset.tokens)
    sample = (" ".join(passage) for passage in training.passages(share))
    template = transformers.RobertaTokenizer(add_prefix_space=True)
    tokenizer = template.train_new_from_iterator(sample, _SUBWORDS, show_progress=False)
    hidden = _HEADS * round(training.dimensions / _HEADS)
    config = transformers.RobertaConfig(
        vocab_size=len(tokenizer),
        hidden_size=hidden,
        intermediate_size=4 * hidden,
        num_hidden_layers=_LAYERS,
        num_attention_heads=_HEADS,
        max_position_embeddings=MAX_TOKENS + 2 + tokenizer.pad_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    return tokenizer, transformers.RobertaForMaskedLM(config).to(best_device())


def _text_batches(training: Training) -> Iterator[list[str]]:
    """Yield batches of sequences of equal length, which may cross the ends of passages."""
    size = _SEQUENCE_WORDS * _BATCH
    words: list[str] = []
    for passage in training.passages(training.epochs):
        words += passage
        while len(words) >= size:
            starts = range(0, size, _SEQUENCE_WORDS)
            yield [" ".join(words[start : start + _SEQUENCE_WORDS]) for start in starts]
            del words[:size]


def pretrain_roberta(training: Training, folder: str) -> list[float]:
    """Train and save a two-layer RoBERTa as a masked language model. Return each step's loss."""
    transformers = require("transformers", "transformers")
    torch.manual_seed(training.settings.seed)
    tokenizer, network = _new_roberta(transformers, training)
    mask = transformers.DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.15)

    def loss(texts: list[str]) -> Tensor:
        ids = tokenizer(texts, truncation=True, max_length=MAX_TOKENS)["input_ids"]
        batch = {name: tensor.to(network.device) for name, tensor in mask(ids).items()}
        labels = batch.pop("labels")
        # The output layer is most of the cost, so it sees only the masked places.
        is_masked = labels >= 0
        states = network.roberta(**batch).last_hidden_state[is_masked]
        return cross_entropy(network.lm_head(states), labels[is_masked])

    steps = int(training.epochs * training.dataset.tokens / _SEQUENCE_WORDS / _BATCH) + 1
    history = _optimize(network, map(loss, _text_batches(training)), steps, 2e-3)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return history


def describe_convergence(losses: Sequence[float]) -> str:
    """Say whether the loss levelled off, from its means in the last two quarters of training."""
    if len(losses) < 4:
        return "it took too few steps to learn"
    *_, before, last = map(np.mean, np.array_split(losses, 4))
    verdict = "levelled off" if last > (1 - _PLATEAU) * before else "had not levelled off"
    return f"its loss {verdict}: {before:.2f} in the third quarter, and {last:.2f} in the last"


def tune_siamese(
    encoder: Encoder, pairs: Pairs, folder: str, seed: int = 0, epochs: int = 4
) -> list[float]:
    """Fit the pairs' cosines to their scores scaled to [0, 1], save, and return the losses."""
    torch.manual_seed(seed)
    scaled = (pairs.gold - pairs.gold.min()) / (np.ptp(pairs.gold) or 1)
    gold = torch.tensor(scaled, dtype=torch.float32)
    batches: list[Tensor] = []
    for _ in range(epochs):
        batches += torch.randperm(len(pairs)).split(_PAIR_BATCH)

    def loss(batch: Tensor) -> Tensor:
        left = encoder.forward([pairs.left[i] for i in batch])
        right = encoder.forward([pairs.right[i] for i in batch])
        return mse_loss(torch.cosine_similarity(left, right), gold[batch].to(left.device))

    history = _optimize(encoder.network, map(loss, batches), len(batches), 5e-5)
    encoder.network.save_pretrained(folder)
    encoder.tokenizer.save_pretrained(folder)
    return history


def _unordered(pairs: Pairs) -> list[frozenset[str]]:
    return [frozenset(map(normalize, pair)) for pair in zip(pairs.left, pairs.right, strict=True)]


def leaks(trained_on: Pairs, tests: Sequence[Pairs]) -> list[str]:
    """Return a warning for each test set that has some of the training pairs, in either order."""
    seen = set(_unordered(trained_on))
    warnings = []
    for test in tests:
        if count := sum(pair in seen for pair in _unordered(test)):
            warnings.append(
                f"{count} of the {len(test)} pairs of {test.name} are among its training pairs"
            )
    return warnings
