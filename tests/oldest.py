"""Prints pip constraints that hold every dependency of the product at its lower bound."""

import tomllib
from pathlib import Path


def constraints():
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    extras = [needs for extra, needs in project["optional-dependencies"].items() if extra != "dev"]
    for requirement in sorted(set(project["dependencies"]).union(*extras)):
        name, has_bound, version = requirement.partition(";")[0].partition(">=")
        if has_bound:  # the others are pinned already, or are our own extras
            yield f"{name.partition('[')[0]}=={version.partition(',')[0]}"


if __name__ == "__main__":
    print(*constraints(), sep="\n")
