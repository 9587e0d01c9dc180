"""A model in the formats of other tools."""

import logging

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.utils import infer_compression

from fire_dist import rows, stored
from fire_dist.errors import UserError
from fire_dist.location import Location, PathLike
from fire_dist.model import Model
from fire_dist.shape import Shape

log = logging.getLogger(__name__)

_PROBES, _BASIS_WORDS, _BLOCK = 5000, 20_000, 4000


def approximate_vectors(model: Model, dimensions: int = 100) -> np.ndarray:
    """Second-order vectors, whose cosines approximate the model: [words, at most `dimensions`].

    A word's similarities to the 5,000 most frequent words, clipped below at 0 and centred both ways, are reduced by
    SVD, with the singular values to the power 0.5. The SVD is of the 20,000 most frequent words; all are projected.
    """
    from sklearn.utils.extmath import randomized_svd

    if model.shape.model == "vectors":
        return model.table

    def attraction(start: int) -> np.ndarray:
        if not model.shape.fused:  # minutes for each block
            log.info("on the slow torch reference: %d of %d words are done", start, len(model))
        block = np.maximum(rows.cross(model.shape, model.table[start : start + _BLOCK], model.table[:_PROBES]), 0)
        return block - block.mean(1, keepdims=True)

    frequent = np.concatenate([attraction(start) for start in range(0, min(len(model), _BASIS_WORDS), _BLOCK)])
    centre = frequent.mean(0)
    frequent -= centre
    _, singular, directions = randomized_svd(frequent, dimensions, random_state=0)
    projection = directions.T / np.sqrt(np.maximum(singular, 1e-6))
    rare = [(attraction(start) - centre) @ projection for start in range(len(frequent), len(model), _BLOCK)]
    return np.concatenate([frequent @ projection, *rare]).astype("<f4")


def _column_names(shape: Shape) -> list[str]:
    if shape.model != "fire" or shape.field != "planar":
        return [f"p{index}" for index in range(shape.width)]
    axes = range(shape.dim)
    layer = [*(f"v{axis}" for axis in axes), "b", *(f"u{axis}" for axis in axes)]
    point = [*(f"s{axis}" for axis in axes), "m"][: shape.point_width]
    fields = [f"layer{depth}_{name}" for depth in range(shape.layers) for name in layer]
    return fields + [f"point{k}_{name}" for k in range(shape.locations) for name in point]


def _parquet(model: Model) -> bytes:
    columns = {"word": model.words, "count": model.counts} | dict(
        zip(_column_names(model.shape), model.table.T, strict=True)
    )
    sink = pa.BufferOutputStream()
    pq.write_table(
        pa.table(columns, metadata={name: str(value) for name, value in model.shape.to_dict().items()}), sink
    )
    return sink.getvalue().to_pybytes()


def _numbers(vector: np.ndarray, separator: str) -> str:
    return separator.join(f"{value:.6g}" for value in vector.tolist())


def _word2vec(words: list[str], vectors: np.ndarray, binary: bool) -> bytes:
    if spaced := next((word for word in words if word.split() != [word]), None):
        raise UserError(f"the word2vec format cannot hold the word {spaced!r}: export as parquet")
    lines = (
        word.encode() + b" " + (vector.tobytes() if binary else _numbers(vector, " ").encode()) + b"\n"
        for word, vector in zip(words, vectors, strict=True)
    )
    return f"{len(words)} {vectors.shape[1]}\n".encode() + b"".join(lines)


def _projector(words: list[str], vectors: np.ndarray, folder: Location) -> None:
    (folder / "vectors.tsv").write("".join(_numbers(vector, "\t") + "\n" for vector in vectors).encode())
    (folder / "words.tsv").write("".join(f"{word}\n" for word in words).encode())
    config = 'embeddings { tensor_name: "approximate vectors" tensor_path: "vectors.tsv" metadata_path: "words.tsv" }\n'
    (folder / "projector_config.pbtxt").write(config.encode())


def export(model: Model, format: str, path: PathLike, dimensions: int = 100) -> None:
    """`firelang` and `projector` are folders; the others are files. Nothing is overwritten."""
    out = Location(path)
    if format in ("firelang", "projector"):
        stored.require_empty(out)
    elif out.exists():
        raise UserError(f"{out} already exists: remove it, or give --out another name")
    elif format != "parquet" and infer_compression(out.url):  # Parquet's readers go by its content, not its name
        raise UserError(f"export does not compress: leave the last ending out of {out.name}")
    if format == "firelang":
        from fire_dist import firelang

        firelang.write(model, out)
    elif format == "parquet":
        out.write(_parquet(model))
    else:
        vectors = approximate_vectors(model, dimensions)
        if format == "projector":
            _projector(model.words, vectors, out)
        else:
            out.write(_word2vec(model.words, vectors, binary=format == "word2vec-binary"))
        if model.shape.model != "vectors":
            log.info("%s is an approximation: its cosines follow the model's similarities, and do not equal them", out)
