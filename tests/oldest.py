"""Prints pip constraints that hold every dependency of the product at its lower bound."""

import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    extras = [needs for extra, needs in project["optional-dependencies"].items() if extra != "dev"]
    for requirement in sorted(
        {need for needs in [project["dependencies"], *extras] for need in needs}
    ):
        name, _, version = requirement.partition(">=")
        print(f"{name.partition('[')[0]}=={version.partition(',')[0]}")
