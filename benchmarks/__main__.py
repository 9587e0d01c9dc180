"""python -m benchmarks [SECTION]..."""

import tempfile
from pathlib import Path

import click
import torch

from benchmarks import queries, training
from benchmarks.measuring import hardware

USUAL = ("prepare", "cpu", "gpu", "workers", "queries", "scoring")
_PATH = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice([*USUAL, "size"]))
@click.option("--corpus", help="Raw text. Default: DATA/data/wiki17, or else text8 from the cache.")
@click.option("--data", type=_PATH, envvar="FIRE_DIST_TEST_DATA", help="Has data/wiki17, data/benchmarks, yardsticks.")
def main(sections: tuple[str, ...], corpus: str | None, data: Path | None) -> None:
    """Print the tables of docs/performance.md. `size` takes minutes and 15 GB of disk, and runs only by name."""
    chosen, yardsticks = set(sections or USUAL), data and data / "yardsticks"
    print(hardware(), end="\n\n")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if "gpu" in chosen:  # this section needs neither Ray, NLTK nor a corpus
            training.feeding(scratch)
            training.on_gpu(scratch, yardsticks) if torch.cuda.is_available() else print("No GPU: not measured.\n")
        if "queries" in chosen:
            queries.waiting_times(scratch)
        if chosen <= {"gpu", "queries"}:
            return
        from benchmarks import preparing, workers
        from eval import download
        from preprocessing.prepare import prepare

        if "size" in chosen:
            preparing.at_size(scratch)
        if not chosen & {"prepare", "cpu", "workers", "scoring"}:
            return
        corpus = corpus or str(data / "data/wiki17" if data else download.text8())
        dataset = (
            preparing.beside_nltk(corpus, scratch) if "prepare" in chosen else prepare([corpus], scratch / "dataset")
        )
        if "cpu" in chosen:
            training.on_cpu(dataset, scratch, yardsticks)
        if "workers" in chosen:
            workers.one_and_two(dataset, scratch)
        if "scoring" in chosen:
            benchmarks = data / "data/benchmarks" if data else Path(download.benchmarks().url)
            queries.scoring(dataset.vocabulary.words, benchmarks, scratch)


if __name__ == "__main__":
    main()
