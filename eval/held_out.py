"""The loss on text that the trainer did not see: the only score that may choose a checkpoint."""

import logging

import numpy as np

from eval import statistics
from eval.results import Result, Subject
from fire_dist import rows
from fire_dist.dataset import Dataset
from fire_dist.errors import UserError
from fire_dist.model import Model
from fire_dist.settings import Settings
from fire_dist.training.sampler import held_out_triples

log = logging.getLogger(__name__)

TRIPLES = 200_000


def held_out_loss(model: Model) -> list[Result]:
    """The mean SGNS loss of a pair, in nats. Nothing for a model that was not trained here with that loss."""
    if "dataset" not in model.history or model.shape.model != "fire":
        return []
    try:
        dataset = Dataset(model.history["dataset"])
        if dataset.fingerprint != model.history["fingerprint"]:
            raise UserError(f"{dataset.folder} has changed since the model was trained")
        triples = held_out_triples(dataset, Settings.pick(model.history["settings"]), TRIPLES).numpy()
    except UserError as error:
        log.info("no held-out loss: %s", error)
        return []
    centres = model.table[triples[:, 0]]
    positive, *negatives = (rows.paired(model.shape, centres, model.table[column]) for column in triples[:, 1:].T)
    losses = np.logaddexp(0, [-positive, *negatives]).mean(0)
    # Triples of one text are not independent, so resampling them would give too narrow an interval.
    subject = Subject("heldout", "corpus", "strict", TRIPLES, TRIPLES)
    return [subject.measure("loss", statistics.mean, losses, scale=1, bootstrap=False)]
