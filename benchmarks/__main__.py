"""python -m benchmarks [SECTION]..., or python -m benchmarks gpu-check"""

import tempfile
from pathlib import Path

import click

from benchmarks import gpu_check
from benchmarks.measuring import hardware, table
from benchmarks.sections import SECTIONS, USUAL, Inputs, section


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice([*SECTIONS, "gpu-check"]))
@click.option("--corpus", help="Raw text. Default: DATA/data/wiki17, or else text8 from the cache.")
@click.option(
    "--data",
    type=click.Path(exists=True, path_type=Path, resolve_path=True),
    envvar="FIRE_DIST_TEST_DATA",
    help="A folder with data/wiki17, data/benchmarks and yardsticks.",
)
def main(sections: tuple[str, ...], corpus: str | None, data: Path | None) -> None:
    """Print the tables of docs/performance.md.

    Some sections run only by name. `size` takes an hour and 25 GB of disk, and `slow-link` and
    `long-lines` minutes. `shift`, `graded-change`, `false-alarms`, `new-words` and
    `related-texts` measure quality, and train for minutes.
    `gpu-check` tests and times all GPU code in under eight minutes, and needs neither Ray nor a
    corpus.
    """
    print(hardware(), end="\n\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(Path(scratch), corpus, data)
        for name in SECTIONS:
            if name in (sections or USUAL):
                section(name)(inputs)
    if inputs.targets:
        table(["Target", "Measured", "Aim", ""], (target.cells() for target in inputs.targets))
    if "gpu-check" in sections and not gpu_check.run_all(gpu_check.parts(inputs.yardsticks)):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
