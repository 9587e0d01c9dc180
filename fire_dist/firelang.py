"""The checkpoint folders of the FIRE authors' code (firelang), read without running anything in them, and written."""

import io
import json
import pickle
import re
from typing import Any

import numpy as np
import torch

from fire_dist import stored
from fire_dist.errors import UserError
from fire_dist.location import Location, PathLike
from fire_dist.model import Model
from fire_dist.shape import Shape
from fire_dist.vocabulary import UNKNOWN, Vocabulary

# Their settings are Python expressions. These patterns are all that we take from them.
_FIELD = re.compile(r"MLPlanarDiv(?:Fast)?\((?:dim|\d+),(?:nlayers=)?(\d+)\)(\.neg\(\))?")
_MEASURE = re.compile(r"DiracMixture\((?:dim|\d+),(?:k=)?(\d+)(?:,limits=None)?(?:,mfix=(True|False))?\)")


def _tensor_names(shape: Shape, negated: bool) -> list[str]:
    prefix = "funcs.fs.0.f.layers" if negated else "funcs.layers"
    return [f"{prefix}.{layer}.{part}" for layer in range(shape.layers) for part in "vbu"]


def _read_shape(config: dict[str, Any]) -> tuple[Shape, bool]:
    field, measure = (
        pattern.fullmatch(str(config[key]).replace(" ", ""))
        for key, pattern in (("func", _FIELD), ("measure", _MEASURE))
    )
    if not field or not measure:
        found = str(config["measure" if field else "func"])[:100]
        raise UserError(f"config.json has {found!r}; only MLPlanarDiv fields and DiracMixture measures can be imported")
    sizes = {"dim": config["dim"], "layers": field[1], "locations": measure[1], "fixed_mass": measure[2] == "True"}
    return Shape.pick(sizes), bool(field[2])


def _read_table(data: bytes, shape: Shape, negated: bool) -> np.ndarray:
    try:
        tensors = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
        raise UserError("pytorch_model.bin is damaged, or holds more than tensors; nothing in it was run") from error
    points = tensors["measures._x"]  # [words, K, D]
    if not shape.fixed_mass:
        points = torch.cat([points, tensors["measures._m"][..., None]], -1)
    parts = [*(tensors[name] for name in _tensor_names(shape, negated)), points]
    return torch.cat([part.detach().reshape(len(points), -1) for part in parts], 1).float().numpy()


def _read_vocabulary(content: dict[str, Any]) -> tuple[Vocabulary, np.ndarray]:
    """Our order of their words, and for each its row in their table, which follows the numeric order of the ids."""
    ids = sorted(content["i2s"], key=int)
    words = [str(content["i2s"][id]) for id in ids]
    # Their later versions store no counts. The ids go by frequency, so Zipf's law stands in, which SIF weights need.
    zipf = {id: 10**9 // (rank + 1) for rank, id in enumerate(ids)}
    counts = np.array([(content.get("i2count") or zipf).get(id, 0) for id in ids], np.int64)
    unknown_id = content.get("special_name2i", {}).get("unk")
    unknown = words.index(UNKNOWN) if unknown_id is None else ids.index(str(unknown_id))
    order = np.array(sorted(range(len(ids)), key=lambda row: (row != unknown, -counts[row], words[row])))
    return Vocabulary([words[row] for row in order], counts[order]), order


def read(path: PathLike) -> Model:
    folder = Location(path)
    try:
        shape, negated = _read_shape(json.loads((folder / "config.json").read()))
        vocabulary, order = _read_vocabulary(json.loads((folder / "vocab.json").read()))
        table = _read_table((folder / "pytorch_model.bin").read(), shape, negated)
        if len(table) != len(order):
            raise UserError(f"vocab.json has {len(order)} words and pytorch_model.bin {len(table)}")
        return Model(table[order], vocabulary, Shape.pick(shape.to_dict() | {"negate": negated}))
    except UserError as error:
        raise UserError(f"{folder}: {error}") from error
    except (FileNotFoundError, NotADirectoryError) as error:
        raise UserError(f"{folder} must hold config.json, vocab.json and pytorch_model.bin") from error
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, OverflowError) as error:
        raise UserError(f"{folder} is not a checkpoint of the FIRE authors' code ({error!r:.100})") from error


def write(model: Model, path: PathLike) -> None:
    folder, shape = Location(path), model.shape
    if shape.model != "fire" or shape.field != "planar":
        raise UserError("the authors' format holds only FIRE models with planar fields")
    stored.require_empty(folder)
    table = torch.tensor(model.table)
    *fields, points = table.split([shape.dim, 1, shape.dim] * shape.layers + [shape.width - shape.field_width], 1)
    points = points.unflatten(1, (shape.locations, -1))
    names = _tensor_names(shape, shape.negate)
    tensors = {name: part[:, 0] if name.endswith("b") else part for name, part in zip(names, fields, strict=True)}
    tensors["measures._x"] = points[..., : shape.dim]
    tensors["measures._m"] = torch.ones_like(points[..., 0]) if shape.fixed_mass else points[..., -1]
    buffer = io.BytesIO()
    torch.save({name: tensor.clone(memory_format=torch.contiguous_format) for name, tensor in tensors.items()}, buffer)
    (folder / "pytorch_model.bin").write(buffer.getvalue())
    words = {
        "i2s": dict(enumerate(model.words)),
        "s2i": {word: row for row, word in enumerate(model.words)},
        "i2count": dict(enumerate(model.counts.tolist())),
        "totalcount": int(model.counts.sum()),
        "special_name2i": {"unk": 0},
    }
    (folder / "vocab.json").write(json.dumps(words).encode())
    field = f"MLPlanarDiv(dim, {shape.layers})" + ".neg()" * shape.negate
    stored.put_json(
        folder / "config.json", {"dim": shape.dim, "func": field, "measure": f"DiracMixture(dim, {shape.locations})"}
    )
