"""What a user may choose when senses are found."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fire_dist.config.declaration import Declared, only_set, setting


@dataclass(frozen=True)
class SenseSettings(Declared):
    granularity: float = setting(1.0, "Higher gives finer senses, and to more words.", 0.25, 8)
    encoder: str | None = setting(
        None, "A pretrained BERT-like model, by name or as a folder, that decides the senses."
    )

    def as_facts(self) -> dict[str, Any]:
        """Return what is stored with the senses. Of a folder, that is the name and not the path."""
        is_folder = self.encoder and Path(self.encoder).is_dir()
        name = Path(self.encoder or "").resolve().name if is_folder else self.encoder
        return only_set({"granularity": self.granularity, "encoder": name})
