"""The loss on text that the trainer did not see: the only score that may choose a checkpoint."""

import logging

import numpy as np

from eval import statistics
from eval.results import Result, Subject
from fire_dist.errors import UserError
from fire_dist.families.base import Trainable
from fire_dist.families.settings import Settings
from fire_dist.kernels import backends
from fire_dist.query.parts import Parts
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.model_folder import Contents

log = logging.getLogger(f"fire_dist.{__name__}")


def _loss(model: Contents, path: str) -> tuple[float, int]:
    """With the number of triples."""
    import torch  # no other task needs it

    from fire_dist.training.held_out import TRIPLES, mean_loss
    from fire_dist.training.sampler import held_out_triples

    dataset = Dataset(path)
    if dataset.fingerprint != model.history["fingerprint"]:
        raise UserError(f"{dataset.folder} has changed since the model was trained")
    settings = Settings.pick(model.history["settings"] | model.shape)
    triples = held_out_triples(dataset, settings, TRIPLES)
    kernels = backends.for_training(settings, "cpu")
    return mean_loss(kernels, torch.from_numpy(model.table), triples), TRIPLES


def held_out_loss(model: Parts) -> list[Result]:
    """The mean SGNS loss of a pair, in nats. Nothing for a model not trained here on that loss."""
    has_the_loss = isinstance(model.family, Trainable) and model.family.gives_log_odds
    if not has_the_loss or not model.contents.dataset:
        return []
    try:
        loss, triples = _loss(model.contents, model.contents.dataset)
    except UserError as error:
        log.info("no held-out loss: %s", error)
        return []
    subject = Subject("heldout", "corpus", "strict", triples, triples)
    # Triples of one text are not independent, so resampling them would give too narrow an interval.
    return [subject.measure("loss", statistics.mean, np.array([loss]), scale=1, bootstrap=False)]
