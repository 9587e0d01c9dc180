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

log = logging.getLogger(f"fire_dist.{__name__}")


def held_out_loss(model: Parts) -> list[Result]:
    """Return the mean SGNS loss of a pair in nats, if the model was trained here on that loss."""
    contents = model.contents
    has_the_loss = isinstance(model.family, Trainable) and model.family.gives_log_odds
    if not has_the_loss or not contents.dataset:
        return []
    import torch  # no other task needs it

    from fire_dist.training.held_out import TRIPLES, mean_loss
    from fire_dist.training.sampler import held_out_triples

    try:
        dataset = Dataset(contents.dataset)
        if dataset.fingerprint != contents.history["fingerprint"]:
            raise UserError(f"{dataset.folder} has changed since the model was trained")
        settings = Settings.pick(contents.history["settings"] | contents.shape)
        triples = held_out_triples(dataset, settings, TRIPLES)
        kernels = backends.for_training(settings, "cpu")
        loss = mean_loss(kernels, torch.from_numpy(contents.table), triples)
    except UserError as error:
        log.info("no held-out loss: %s", error)
        return []
    subject = Subject("heldout", "corpus", "strict", TRIPLES, TRIPLES)
    # Triples of one text are not independent, so resampling them would give too narrow an interval.
    return [subject.measure("loss", statistics.mean, np.array([loss]), scale=1, bootstrap=False)]
