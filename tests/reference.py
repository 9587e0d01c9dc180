"""The pages that come from the code. `python -m tests.reference` writes them."""

import dataclasses
import inspect
import re
from functools import cached_property
from pathlib import Path

import fire_dist
from fire_dist import plot
from fire_dist.config.settings import Execution
from fire_dist.families.settings import Budget, Settings
from fire_dist.profiles.settings import ProfileSettings
from preprocessing.settings import Preparation

GROUPS = {
    "Preparing": Preparation,
    "Training": Settings,
    "Choosing sizes": Budget,
    "Running (may change when a run resumes)": Execution,
    "Profiles": ProfileSettings,
}
FUNCTIONS = "train", "load", "find_senses", "shift"
CLASSES = "Model", "Blend", "Sense", "Shift", "Change", "TextEncoder"
LEFT_OUT = "Example:", "Raises:"


def settings():
    for title, group in GROUPS.items():
        yield f"\n## {title}\n"
        for field in dataclasses.fields(group):
            choices = ", ".join(f"`{choice}`" for choice in field.metadata["choices"])
            default = "" if field.default is None else f"={field.default}"
            meaning = field.metadata["help"].replace("<unk>", "`<unk>`")
            yield f"- `{field.name}{default}`: {meaning}" + (choices and f" One of {choices}.")


def paragraphs(documented):
    """Yield a docstring's paragraphs, each on one line, and its arguments as a list."""
    text = inspect.getdoc(documented).replace("<unk>", "`<unk>`")
    for block in text.split("\n\n"):
        title, _, body = block.partition("\n")
        if title in ("Args:", "Attributes:"):
            items = (" ".join(item.split()) for item in re.split(r"\n(?=    \S)", body))
            yield "\n".join(re.sub(r"^(.*?):", r"- `\1`:", item) for item in items)
        elif title == "Returns:":
            yield "Returns " + re.sub(
                r"^\w", lambda first: first[0].lower(), " ".join(body.split())
            )
        elif title not in LEFT_OUT:
            yield " ".join(block.split())


def entry(name, documented):
    if isinstance(documented, property | cached_property):
        call = name
    else:
        signature = inspect.signature(documented)
        plain = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
        call = name + str(inspect.Signature([each for each in plain if each.name != "self"]))
    return f"\n**`{call}`** " + "\n\n".join(paragraphs(documented))


def python():
    yield "\n## Functions"
    yield from (entry(name, getattr(fire_dist, name)) for name in FUNCTIONS)
    yield entry("plot.figure", plot.figure)
    for name in CLASSES:
        owner = getattr(fire_dist, name)
        yield f"\n## {name}\n\n" + "\n\n".join(paragraphs(owner))
        if name in ("Model", "Shift"):
            members = vars(owner).items()
            yield from (entry(key, each) for key, each in members if not key.startswith("_"))


PAGES = {Path("docs/settings.md"): settings, Path("docs/python.md"): python}


def page(file):
    """Return a page's own head, and then what the code says."""
    return "\n".join([file.read_text().partition("-->")[0] + "-->", *PAGES[file]()]) + "\n"


if __name__ == "__main__":
    for file in PAGES:
        file.write_text(page(file))
