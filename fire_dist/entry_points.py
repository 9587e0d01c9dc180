"""Whole jobs as Python functions. They run the command's pipeline, and so reach up to `jobs`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import chain, count
from tempfile import TemporaryDirectory
from typing import Any

from loky.backend import resource_tracker

from fire_dist.change.shift import Shift
from fire_dist.errors import UserError
from fire_dist.loading import load_table_model
from fire_dist.packages import own_packages, safe_path
from fire_dist.query.model import Model, parts_of
from fire_dist.signals import ending_after_cleanup
from fire_dist.storage.corpus import SPOOL, Corpus, as_files
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.lock import exclusive
from fire_dist.storage.run import Run
from fire_dist.text.records import field_among


@contextmanager
def _temporary_folder() -> Iterator[str]:
    """It holds the corpus, so loky's tracker removes it even if this process is killed."""
    with TemporaryDirectory(prefix="fire-dist-") as folder:
        with safe_path():
            resource_tracker.register(folder, "folder")
        try:
            yield folder
        finally:
            resource_tracker.unregister(folder, "folder")


@contextmanager
def _job_folder(out: PathLike | None) -> Iterator[Location]:
    try:
        with (
            ending_after_cleanup(),
            _temporary_folder() if out is None else nullcontext(out) as path,
        ):
            yield Location(path)
    except UserError as error:
        if " --" in str(error):
            error.add_note("In Python a flag is a keyword: --min-count 2 is min_count=2.")
        raise


def train(
    corpus: Corpus, out: PathLike | None = None, recipe: str | None = None, **settings: Any
) -> Model:
    """Train a model, as `fire-dist train` does.

    Args:
        corpus: A file, a folder or a glob, or a list of them; a prepared dataset; a DataFrame or
            a Hugging Face dataset; or any iterable of strings, token lists or dicts, which is read
            once and never held whole in memory.
        out: The run's folder. The same call resumes it, or gives its model if it is finished.
            Without one, the run is in a temporary folder, which is deleted at the end. The model
            keeps the corpus open for `uses`, for as long as it lives.
        recipe: `potential` (the default), `vectors`, `planar` (the paper's FIRE), another one or a
            file. A run that has begun goes on with its own settings.
        settings: The command's, with underscores: `min_count=2`, `parameters=100`, `triples="50M"`.

    Returns:
        The trained model.

    Raises:
        UserError: A setting or the corpus is at fault. Settings are checked before it is read.

    Example:
        >>> model = train(reviews, text_field="body", min_count=2)
        >>> model.most_similar("battery")
    """
    with _job_folder(out) as folder:
        with own_packages():
            from jobs import from_python

            reading, train_on = from_python.training(Run(folder), recipe, settings)
        with (
            exclusive(folder) as folder,
            as_files(corpus, folder / SPOOL, *reading) as text,
            own_packages(),
        ):
            train_on(text, Run(folder))
        model = load_table_model(folder)
        if out is None:
            parts_of(model).source.dataset.hold()
        return model


def find_senses(run: PathLike, words: str | Iterable[str] | None = None, **settings: Any) -> Model:
    """Find a run's senses again without training, as `fire-dist find-senses` does.

    Args:
        run: The folder that `train` was given as `out`.
        words: Only these get new senses. By default all do, but those that you have corrected.
        settings: `granularity`, `encoder`, `engine` and `workers`, as for the command.

    Returns:
        The run's model, with its new senses.

    Example:
        >>> model = find_senses("runs/notes", ["ms", "hr"], granularity=2)
    """
    listed = [words] if isinstance(words, str) else [] if words is None else list(words)
    if words is not None and not listed:
        raise UserError("the list of words is empty: leave it out to find the senses of all")
    with _job_folder(run) as folder, own_packages():
        from jobs import from_python

        from_python.find_senses(folder, listed, settings)
    return load_table_model(folder)


def shift(
    old: Corpus | Mapping[Any, Corpus],
    new: Corpus | None = None,
    out: PathLike | None = None,
    top: int = 20,
    *,
    by: str | None = None,
    every: int | str | None = None,
    words: str | Sequence[str] | None = None,
    pictures: str = "png",
    **settings: Any,
) -> Shift:
    """Find the words whose meaning moved between periods or groups, as `fire-dist shift` does.

    Args:
        old, new: Two corpora, each in any form that `train` takes. Or only the first: a dict of
            corpora by name and in order; one corpus or a finished run, with `by`; or the folder of
            an earlier call.
        out: A folder for the run, the report, the tables and the pictures. The same call resumes.
        top: How many of the first words get pictures in that folder.
        by: The documents' column that has their date, number or group.
        every: The length of a period, such as 10, "month" or "2 weeks".
        words: These get pictures, and their whole history in the report, too.
        pictures: The format of the fields: png, pdf or svg.
        settings: Of the one potential model that is trained on all the text, as for `train`.

    Returns:
        The ranked words and their timelines, with the model.

    Example:
        >>> found = shift("speeches.csv", by="year", every=10)
        >>> [(change.word, change.kind, change.turn) for change in found.changes[:10]]
    """
    corpora: dict[str, Any] = {"old": old} if new is None else {"old": old, "new": new}
    if (
        new is None
        and isinstance(old, Mapping)
        and not (by and field_among(list(map(str, old)), by))
    ):
        corpora = {str(name): corpus for name, corpus in old.items()}
    if not corpora:
        raise UserError("there are no corpora to compare")
    if words and out is None:
        raise UserError("words are for the files of out=: without it, call timeline on the result")
    asked = {"by": by, "every": every, "words": words or (), "pictures": pictures}
    with _job_folder(out) as folder, ExitStack() as stack:
        with own_packages():
            from jobs import from_python

            asked["top"] = None if out is None else top
            reading, compare = from_python.comparison(folder, len(corpora), asked, settings)
        folder = stack.enter_context(exclusive(folder))
        texts = {
            name: stack.enter_context(as_files(corpus, folder / f"{SPOOL}-{spool}", *reading))
            for spool, (name, corpus) in zip(
                chain(["old", "new"], count(3)), corpora.items(), strict=False
            )
        }
        with own_packages():
            found = compare(texts, folder)
        if out is None:
            parts_of(found.model).source.dataset.hold()
        return found
