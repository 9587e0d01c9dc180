"""`load`: from any folder that holds a model to the object that answers queries."""

from contextlib import suppress
from typing import Any

from fire_dist import stored
from fire_dist.dataset import Dataset
from fire_dist.errors import UserError
from fire_dist.location import Location, PathLike
from fire_dist.model import Model
from fire_dist.profiles.model import Profiles
from fire_dist.run import Run


def _open(path: PathLike) -> stored.Stored:
    folder = Location(path)
    if not stored.is_committed(folder) and (folder / "pytorch_model.bin").exists():
        raise UserError(f"{folder} is in the FIRE authors' format: convert it with fire-dist import")
    return stored.Stored.open(folder, "model", "checkpoint", "run", "profile set")


def _read(folder: stored.Stored) -> Model:
    """A run that was moved or copied has its dataset inside it, no longer where its manifests say."""
    model, above = Model.read(folder), folder.folder.parent
    inside = Run(above if folder["kind"] == "model" else above.parent).dataset
    is_elsewhere = model.history.get("dataset", inside.url) != inside.url
    with suppress(UserError, OSError):
        if is_elsewhere and Dataset(inside).fingerprint == model.history["fingerprint"]:
            model.history["dataset"] = inside.url
    return model


def load(path: PathLike) -> Any:
    """A `Model` from a model, checkpoint or run folder, or `Profiles` from a profile set.

    An unfinished run gives its newest sound checkpoint.
    """
    folder = _open(path)
    if folder["kind"] == "profile set":
        return Profiles.read(folder)
    if folder["kind"] != "run":
        return _read(folder)
    run = Run(folder.folder)
    model = load(run.model) if run.is_finished else run.newest(_read)
    if model is None:
        raise UserError(f"{run.folder} has no checkpoint yet: wait for one, or train it")
    return model


def load_table_model(path: PathLike) -> Model:
    model = load(path)
    if not isinstance(model, Model):
        raise UserError(f"{path} holds profiles, and this needs a trained model")
    return model
