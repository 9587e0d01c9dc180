"""A model in the formats of other tools."""

import logging
import shlex
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from fsspec.utils import infer_compression

from fire_dist import arrays
from fire_dist.approximation import approximate_vectors
from fire_dist.errors import UserError
from fire_dist.families.base import HasVectors
from fire_dist.query.model import Model, parts_of
from fire_dist.storage import archives, stored
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.subword_files import Subwords

log = logging.getLogger(__name__)

_WORDS_AT_ONCE = 10_000

_PROJECTOR_CONFIG = (
    'embeddings { tensor_name: "vectors" tensor_path: "vectors.tsv" metadata_path: "words.tsv" }\n'
)


def _parquet(model: Model) -> bytes:
    parts = parts_of(model)
    columns: dict[str, Any] = {"word": model.words, "count": model.counts}
    columns |= zip(parts.family.column_names, model.table.T, strict=True)
    if parts.contents.has_teacher:
        columns |= {f"vector{index}": column for index, column in enumerate(model.vectors.T)}
    metadata = {name: str(value) for name, value in parts.shape.to_dict().items()}
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, metadata=metadata), sink)
    return sink.getvalue().to_pybytes()


def _lines(vectors: np.ndarray, separator: str) -> Iterator[bytes]:
    """Yield each of the vectors [n, D] as text, in the fewest digits that restore its float32."""
    for block in arrays.blocks(vectors, _WORDS_AT_ONCE):
        numbers = pa.array(block.ravel()).cast(pa.string())
        offsets = block.shape[1] * np.arange(len(block) + 1)
        lines = pc.binary_join(pa.ListArray.from_arrays(offsets, numbers), separator)
        yield from lines.cast(pa.binary()).to_pylist()


def _word2vec(words: list[str], vectors: np.ndarray, binary: bool) -> bytes:
    rows = map(np.ndarray.tobytes, vectors) if binary else _lines(vectors, " ")
    lines = [b"%b %b\n" % (word.encode(), row) for word, row in zip(words, rows, strict=True)]
    return b"".join([b"%d %d\n" % vectors.shape, *lines])


def _require_single_words(words: list[str], format: str) -> None:
    for word in words:
        if word and (word.split() != [word] or "\0" in word):
            raise UserError(f"the {format} format cannot hold the word {word!r}: export as parquet")


def _write_projector(words: list[str], vectors: np.ndarray, folder: Location) -> None:
    lines = _lines(vectors, "\t")
    (folder / "vectors.tsv").write(b"".join(line + b"\n" for line in lines))
    (folder / "words.tsv").write("".join(f"{word}\n" for word in words).encode())
    (folder / "projector_config.pbtxt").write(_PROJECTOR_CONFIG.encode())
    # TensorBoard's first page would say that no dashboard is active.
    log.info(
        "run tensorboard --logdir %s, and open http://localhost:6006/#projector",
        shlex.quote(folder.url),
    )


def _vectors(model: Model, dimensions: int | None) -> tuple[np.ndarray, Subwords | None]:
    parts = parts_of(model)
    subwords = parts.contents.subwords
    if not dimensions or isinstance(parts.family, HasVectors):
        return model.vectors, subwords
    if not parts.contents.has_teacher:
        return approximate_vectors(parts.family, model.table, dimensions), None
    _, axes = np.linalg.eigh(parts.vectors.units.T @ parts.vectors.units)
    axes = axes[:, ::-1][:, :dimensions]
    return model.vectors @ axes, subwords and subwords._replace(values=subwords.values @ axes)


def _write_vectors(model: Model, format: str, out: Location, dimensions: int | None) -> None:
    if format != "projector":
        _require_single_words(model.words, format.removesuffix("-binary"))
    vectors, subwords = _vectors(model, dimensions)
    if format == "projector":
        _write_projector(model.words, vectors, out)
    elif format == "fasttext":
        from fire_dist.interop import fasttext_files  # which needs scipy

        out.write(fasttext_files.to_bytes(model.words[1:], model.counts[1:], vectors[1:], subwords))
    else:
        out.write(_word2vec(model.words, vectors, format == "word2vec-binary"))
    if not parts_of(model).has_cosine:
        log.info(
            "%s is an approximation: its cosines follow the model's similarities, and do not "
            "equal them",
            out,
        )


def _require_free(out: Location, format: str) -> None:
    if format in ("firelang", "projector"):
        stored.require_empty(out)
        return
    stored.require_absent(out)
    if format == "zip":
        if not archives.is_archive(out):
            raise UserError(f"the name {out.name} must end in .zip")
    elif format != "parquet" and infer_compression(out.url):  # Parquet's readers ignore the name
        raise UserError(f"export does not compress: leave the last ending out of {out.name}")


def export(
    model: Model, format: str, path: PathLike, dimensions: int | None = None, **saving: Any
) -> None:
    """Write a model for another tool. Nothing is overwritten.

    Args:
        model: A model of any family, but `firelang` holds only planar FIRE.
        format: `zip`, `parquet` or `firelang`, which are exact; or `word2vec`, `word2vec-binary`
            or `projector`, which hold its vectors; or `fasttext`, which holds its subwords too.
        path: A folder for `firelang` and `projector`, else a file.
        dimensions: The size of those vectors, if not the model's own. A vector model ignores it.
        saving: For a zip, the keywords of `Model.save`.
    """
    if format != "zip" and (saving.get("small") or saving.get("words")):
        raise UserError("--small and --words are for --format zip")
    out = Location(path)
    _require_free(out, format)
    if format == "zip":
        model.save(out, **saving)
    elif format == "firelang":
        from fire_dist.interop import firelang  # the only format that needs torch

        firelang.write(model, out)
    elif format == "parquet":
        out.write(_parquet(model))
    else:
        _write_vectors(model, format, out, dimensions)
