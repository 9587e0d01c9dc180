"""Snippets about a word: from a search engine, cached in a folder with one file for each word."""

from dataclasses import dataclass
from typing import Protocol
from urllib.parse import quote

import requests
from requests.adapters import HTTPAdapter, Retry

from fire_dist.errors import UserError
from fire_dist.location import Location


class SnippetSource(Protocol):
    def snippets(self, word: str) -> list[str]: ...


@dataclass(frozen=True)
class SearXNG:
    """A SearXNG server's JSON API."""

    address: str
    pages: int = 5

    def snippets(self, word: str) -> list[str]:
        found: list[str] = []
        try:
            with requests.Session() as session:
                session.mount(
                    self.address,
                    HTTPAdapter(max_retries=Retry(3, backoff_factor=0.5, status_forcelist=(429, 502, 503))),
                )
                for page in range(1, self.pages + 1):
                    query = {"q": word, "format": "json", "pageno": str(page)}
                    response = session.get(f"{self.address.rstrip('/')}/search", params=query, timeout=30)
                    response.raise_for_status()
                    if not (results := response.json()["results"]):
                        break
                    found += [f"{result.get('title') or ''} {result.get('content') or ''}" for result in results]
        except (requests.RequestException, KeyError, TypeError, AttributeError) as error:
            cure = "check the address, and that json is among the server's search formats"
            raise UserError(f"SearXNG at {self.address} gave no results ({error!s:.100}): {cure}") from error
        return list(dict.fromkeys(found))


def cache_snippets(folder: Location, source: SnippetSource, words: list[str]) -> None:
    """Ask only for the words that have no file yet. A file has one snippet on each line."""
    present = {name.lower().removesuffix(".txt") for name in folder.names()}
    for word in words:
        name = quote(word, safe="").replace(".", "%2E")  # a word never leaves the folder, or hides in it
        if not {word, name.lower()} & present:
            lines = (" ".join(snippet.split()) + "\n" for snippet in source.snippets(word))
            (folder / f"{name}.txt").write("".join(lines).encode(errors="replace"))
