"""The checkpoint folders of the FIRE authors' code, firelang. Reading one runs nothing in it."""

import io
import json
import pickle
import re
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fire_dist.errors import UserError
from fire_dist.families.planar import Planar
from fire_dist.families.settings import Shape
from fire_dist.query.model import Model, parts_of
from fire_dist.storage import stored
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.model_folder import Contents
from fire_dist.text.vocabulary import UNKNOWN, Vocabulary, zipf_counts

# Their settings are Python expressions. These patterns are all that we take from them.
_FIELD = re.compile(
    r"MLPlanarDiv(?:Fast)?\((?:dim|\d+),(?:nlayers=)?(?P<layers>\d+)\)(?P<negated>\.neg\(\))?"
)
_MEASURE = re.compile(
    r"DiracMixture\((?:dim|\d+),(?:k=)?(?P<locations>\d+)"
    r"(?:,limits=None)?(?:,mfix=(?P<fixed_mass>True|False))?\)"
)
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RuntimeError, OverflowError)


def _field_tensor_names(shape: Shape) -> list[str]:
    prefix = "funcs.fs.0.f.layers" if shape.negate else "funcs.layers"
    return [f"{prefix}.{layer}.{part}" for layer in range(shape.layers) for part in "vbu"]


def _match(pattern: re.Pattern[str], expression: object) -> re.Match[str]:
    match = pattern.fullmatch(str(expression).replace(" ", ""))
    if not match:
        raise UserError(
            f"config.json has {str(expression)[:100]!r}; only MLPlanarDiv fields and DiracMixture "
            "measures can be imported"
        )
    return match


def _read_shape(config: dict[str, Any]) -> Shape:
    field = _match(_FIELD, config["func"])
    measure = _match(_MEASURE, config["measure"])
    shape = {
        "dim": config["dim"],
        "layers": field["layers"],
        "locations": measure["locations"],
        "fixed_mass": measure["fixed_mass"] == "True",
        "negate": bool(field["negated"]),
    }
    return Shape.pick(shape)


def _read_table(data: bytes, shape: Shape) -> np.ndarray:
    try:
        tensors = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
        raise UserError(
            "pytorch_model.bin is damaged, or holds more than tensors; nothing in it was run"
        ) from error
    points = tensors["measures._x"]  # [words, K, D]
    if not shape.fixed_mass:
        points = torch.cat([points, tensors["measures._m"][..., None]], -1)
    parts = [*(tensors[name] for name in _field_tensor_names(shape)), points]
    columns = [part.detach().reshape(len(points), -1) for part in parts]
    return torch.cat(columns, 1).float().numpy()


def _read_vocabulary(content: dict[str, Any]) -> tuple[Vocabulary, np.ndarray]:
    """Return their vocabulary in our order, and each word's row in their table (ordered by id)."""
    ids = sorted(content["i2s"], key=int)
    words = [str(content["i2s"][id]) for id in ids]
    if stored_counts := content.get("i2count"):
        counts = np.array([stored_counts.get(id, 0) for id in ids], np.int64)
    else:  # their later versions store none, but the ids are in order of frequency
        counts = zipf_counts(len(ids))
    unknown_id = content.get("special_name2i", {}).get("unk")
    unknown = words.index(UNKNOWN) if unknown_id is None else ids.index(str(unknown_id))
    order = sorted(range(len(ids)), key=lambda row: (row != unknown, -counts[row], words[row]))
    return Vocabulary([words[row] for row in order], counts[order]), np.array(order)


def _read(folder: Location) -> Model:
    shape = _read_shape(json.loads((folder / "config.json").read()))
    vocabulary, order = _read_vocabulary(json.loads((folder / "vocab.json").read()))
    table = _read_table((folder / "pytorch_model.bin").read(), shape)
    if len(table) != len(order):
        raise UserError(f"vocab.json has {len(order)} words and pytorch_model.bin {len(table)}")
    return Model(Contents(table[order], vocabulary, shape.to_dict()))


def read(path: PathLike) -> Model:
    """Read the model in a folder with config.json, vocab.json and pytorch_model.bin."""
    folder = Location(path)
    try:
        return _read(folder)
    except UserError as error:
        raise UserError(f"{folder}: {error}") from error
    except (FileNotFoundError, NotADirectoryError) as error:
        raise UserError(
            f"{folder} must hold config.json, vocab.json and pytorch_model.bin"
        ) from error
    except _MALFORMED as error:
        raise UserError(
            f"{folder} is not a checkpoint of the FIRE authors' code ({error!r:.100})"
        ) from error


def _their_tensors(model: Model, family: Planar) -> dict[str, Tensor]:
    table = torch.tensor(model.table)
    parts = family.part(table, "field").split(family.layer_widths * family.layers, 1)
    tensors = {}
    for name, part in zip(_field_tensor_names(parts_of(model).shape), parts, strict=True):
        tensors[name] = part[:, 0] if name.endswith("b") else part
    locations, masses = family.measure(table)
    if not family.fixed_mass:  # `measure` drops the masses' signs, which an exact export needs
        masses = family.part(table, "measure")[:, family.dim :: family.point_width]
    tensors |= {"measures._x": locations, "measures._m": masses}
    # Saving a view would save the whole table behind it.
    return {name: t.clone(memory_format=torch.contiguous_format) for name, t in tensors.items()}


def _their_vocabulary(model: Model) -> dict[str, Any]:
    return {
        "i2s": dict(enumerate(model.words)),
        "s2i": {word: row for row, word in enumerate(model.words)},
        "i2count": dict(enumerate(model.counts.tolist())),
        "totalcount": int(model.counts.sum()),
        "special_name2i": {"unk": 0},
    }


def _their_config(family: Planar) -> dict[str, Any]:
    sign = ".neg()" if family.negate else ""
    return {
        "dim": family.dim,
        "func": f"MLPlanarDiv(dim, {family.layers}){sign}",
        "measure": f"DiracMixture(dim, {family.locations})",
    }


def write(model: Model, path: PathLike) -> None:
    """Write a planar FIRE model into a new or empty folder. Fixed masses are written as ones."""
    folder, family = Location(path), parts_of(model).family
    if not isinstance(family, Planar):
        raise UserError("the authors' format holds only FIRE models with planar fields")
    stored.require_empty(folder)
    buffer = io.BytesIO()
    torch.save(_their_tensors(model, family), buffer)
    (folder / "pytorch_model.bin").write(buffer.getvalue())
    (folder / "vocab.json").write(json.dumps(_their_vocabulary(model)).encode())
    stored.put_json(folder / "config.json", _their_config(family))
