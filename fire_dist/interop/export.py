"""A model in the formats of other tools."""

import logging

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.utils import infer_compression

from fire_dist.errors import UserError
from fire_dist.families.base import HasVectors
from fire_dist.query.model import Model
from fire_dist.storage import stored
from fire_dist.storage.location import Location, PathLike

log = logging.getLogger(__name__)

_PROBES = 5000
_BASIS_WORDS = 20_000
_BLOCK = 4000

_PROJECTOR_CONFIG = (
    'embeddings { tensor_name: "approximate vectors" '
    'tensor_path: "vectors.tsv" metadata_path: "words.tsv" }\n'
)


def _attraction(model: Model, start: int) -> np.ndarray:
    """A block of words' similarities to the probes, clipped and centred: [block, probes]"""
    if not model.family.kernels:  # minutes for each block
        log.info("on the slow torch reference: %d of %d words are done", start, len(model))
    similarities = model.kernels.cross(model.table[start : start + _BLOCK], model.table[:_PROBES])
    clipped = np.maximum(similarities, 0)
    return clipped - clipped.mean(1, keepdims=True)


def approximate_vectors(model: Model, dimensions: int = 100) -> np.ndarray:
    """Second-order vectors, whose cosines approximate the model.

    A word's similarities to the 5,000 most frequent words, clipped below at 0 and centred both
    ways, are reduced by SVD, with the singular values to the power 0.5. The SVD is of the 20,000
    most frequent words; all are projected. A model of vectors gives its own.

    Returns:
        [words, at most `dimensions`] float32.
    """
    if isinstance(model.family, HasVectors):
        return model.family.vectors(model.table)
    from sklearn.utils.extmath import randomized_svd  # slow to import

    basis_starts = range(0, min(len(model), _BASIS_WORDS), _BLOCK)
    frequent = np.concatenate([_attraction(model, start) for start in basis_starts])
    centre = frequent.mean(0)
    frequent -= centre
    _, singular_values, directions = randomized_svd(frequent, dimensions, random_state=0)
    projection = directions.T / np.sqrt(np.maximum(singular_values, 1e-6))
    blocks = [frequent @ projection]
    for start in range(len(frequent), len(model), _BLOCK):
        blocks.append((_attraction(model, start) - centre) @ projection)
    return np.concatenate(blocks).astype("<f4")


def _parquet(model: Model) -> bytes:
    parameters = dict(zip(model.family.column_names, model.table.T, strict=True))
    columns = {"word": model.words, "count": model.counts, **parameters}
    metadata = {name: str(value) for name, value in model.shape.to_dict().items()}
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, metadata=metadata), sink)
    return sink.getvalue().to_pybytes()


def _numbers(vector: np.ndarray, separator: str) -> str:
    return separator.join(f"{value:.6g}" for value in vector.tolist())


def _word2vec(words: list[str], vectors: np.ndarray, binary: bool) -> bytes:
    for word in words:
        if word and word.split() != [word]:
            raise UserError(f"the word2vec format cannot hold the word {word!r}: export as parquet")
    lines = [f"{len(words)} {vectors.shape[1]}\n".encode()]
    for word, vector in zip(words, vectors, strict=True):
        numbers = vector.tobytes() if binary else _numbers(vector, " ").encode()
        lines.append(word.encode() + b" " + numbers + b"\n")
    return b"".join(lines)


def _write_projector(words: list[str], vectors: np.ndarray, folder: Location) -> None:
    files = {
        "vectors.tsv": "".join(_numbers(vector, "\t") + "\n" for vector in vectors),
        "words.tsv": "".join(f"{word}\n" for word in words),
        "projector_config.pbtxt": _PROJECTOR_CONFIG,
    }
    for name, text in files.items():
        (folder / name).write(text.encode())


def _write_vectors(model: Model, format: str, out: Location, dimensions: int) -> None:
    vectors = approximate_vectors(model, dimensions)
    if format == "projector":
        _write_projector(model.words, vectors, out)
    else:
        out.write(_word2vec(model.words, vectors, binary=format == "word2vec-binary"))
    if not isinstance(model.family, HasVectors):
        log.info(
            "%s is an approximation: its cosines follow the model's similarities, and do not "
            "equal them",
            out,
        )


def _require_free(out: Location, format: str) -> None:
    if format in ("firelang", "projector"):
        stored.require_empty(out)
    elif out.exists():
        raise UserError(f"{out} already exists: remove it, or give --out another name")
    elif format != "parquet" and infer_compression(out.url):  # Parquet's readers go by content
        raise UserError(f"export does not compress: leave the last ending out of {out.name}")


def export(model: Model, format: str, path: PathLike, dimensions: int = 100) -> None:
    """Write a model for another tool. Nothing is overwritten.

    Args:
        model: Of any family, but `firelang` holds only planar FIRE.
        format: `parquet` or `firelang`, which are exact; or `word2vec`, `word2vec-binary` or
            `projector`, which hold the `approximate_vectors`.
        path: A folder for `firelang` and `projector`, else a file.
        dimensions: Of the approximate vectors.
    """
    out = Location(path)
    _require_free(out, format)
    if format == "firelang":
        from fire_dist.interop import firelang  # the only format that needs torch

        firelang.write(model, out)
    elif format == "parquet":
        out.write(_parquet(model))
    else:
        _write_vectors(model, format, out, dimensions)
