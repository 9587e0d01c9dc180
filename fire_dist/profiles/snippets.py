"""Snippets about a word: from a search engine, cached in a folder with one file for each word."""

from dataclasses import dataclass
from typing import Protocol
from urllib.parse import quote

import requests
from requests.adapters import HTTPAdapter, Retry

from fire_dist.errors import UserError
from fire_dist.storage.location import Location


class SnippetSource(Protocol):
    def snippets(self, word: str) -> list[str]: ...


@dataclass(frozen=True)
class SearXNG:
    """A SearXNG server's JSON API."""

    address: str
    pages: int = 5

    def _page(self, session: requests.Session, word: str, page: int) -> list[str]:
        query = {"q": word, "format": "json", "pageno": str(page)}
        response = session.get(f"{self.address.rstrip('/')}/search", params=query, timeout=30)
        response.raise_for_status()
        results = response.json()["results"] or []
        return [f"{result.get('title') or ''} {result.get('content') or ''}" for result in results]

    def snippets(self, word: str) -> list[str]:
        found: list[str] = []
        retry = Retry(3, backoff_factor=0.5, status_forcelist=(429, 502, 503))
        try:
            with requests.Session() as session:
                session.mount(self.address, HTTPAdapter(max_retries=retry))
                for page in range(1, self.pages + 1):
                    if not (snippets := self._page(session, word, page)):
                        break
                    found += snippets
        except (requests.RequestException, KeyError, TypeError, AttributeError) as error:
            raise UserError(
                f"SearXNG at {self.address} gave no results ({error!s:.100}): check the address, "
                "and that json is among the server's search formats"
            ) from error
        return list(dict.fromkeys(found))


def cache_snippets(folder: Location, source: SnippetSource, words: list[str]) -> None:
    """Ask only for the words that have no file yet. A file has one snippet on each line."""
    present = {name.lower().removesuffix(".txt") for name in folder.names()}
    for word in words:
        # A word never leaves the folder, or hides in it.
        name = quote(word, safe="").replace(".", "%2E")
        if word not in present and name.lower() not in present:
            lines = (" ".join(snippet.split()) + "\n" for snippet in source.snippets(word))
            (folder / f"{name}.txt").write("".join(lines).encode(errors="replace"))
