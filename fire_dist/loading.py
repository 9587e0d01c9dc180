"""`load`: from any folder that holds a model to the object that answers queries."""

from fire_dist.errors import UserError
from fire_dist.profiles.model import KIND as PROFILE_SET
from fire_dist.profiles.model import Profiles
from fire_dist.query.model import Model
from fire_dist.storage import model_folder, stored
from fire_dist.storage.location import Location, PathLike


def load(path: PathLike) -> Model | Profiles:
    """Open a stored model for queries.

    Args:
        path: A model, checkpoint or run folder, a model's .zip file, or a profile set, on a
            disk or in a bucket. An unfinished run gives its newest sound checkpoint, and a folder
            of `shift` the run that it trained.

    Returns:
        `Profiles` for a profile set, else a `Model`.

    Raises:
        UserError: The folder holds something else, or is damaged.

    Example:
        >>> load("runs/mine").neighbors("bank", 3)
    """
    location = Location(path)
    if not stored.is_committed(location) and (location / "pytorch_model.bin").exists():
        raise UserError(
            f"{location} is in the FIRE authors' format: convert it with fire-dist import"
        )
    if not stored.is_committed(location) and stored.is_committed(location / "run"):
        location /= "run"  # as in a folder of `shift`
    folder = stored.Stored.open(location, *model_folder.KINDS, PROFILE_SET)
    return (
        Profiles.read(folder) if folder["kind"] == PROFILE_SET else Model(model_folder.read(folder))
    )


def load_table_model(path: PathLike) -> Model:
    """Open a trained or imported model, and refuse a profile set."""
    model = load(path)
    if not isinstance(model, Model):
        raise UserError(f"{path} holds profiles, and this needs a trained model")
    return model
