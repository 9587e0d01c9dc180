"""Snippets about a word: from a search engine, cached in a folder with one file for each word."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import requests
from requests.adapters import HTTPAdapter, Retry

from fire_dist.errors import UserError
from fire_dist.storage.location import Location

_PAGES = 5  # of results for each word
_COMMON_WORD = "water"  # for which any engine that works has results


def _failed_engines(answer: Any) -> dict[str, str]:
    """Return the engines that SearXNG reports as unresponsive, each with its reason."""
    return dict(answer.get("unresponsive_engines") or [])


@dataclass(frozen=True)
class SearXNG:
    """A SearXNG server's JSON API."""

    address: str

    def _page(self, session: requests.Session, word: str, page: int) -> Any:
        query = {"q": word, "format": "json", "pageno": str(page)}
        response = session.get(f"{self.address.rstrip('/')}/search", params=query, timeout=30)
        response.raise_for_status()
        return response.json()

    def _require_engines(self, session: requests.Session, empty: Any, last_full: Any) -> None:
        """Raise if a page is empty because engines failed, and not because the results ended."""
        if not (failed := _failed_engines(empty)):
            return
        full = last_full or self._page(session, _COMMON_WORD, 1)
        if not full["results"] or failed.keys() - _failed_engines(full).keys():
            raise UserError(
                f"SearXNG's engines at {self.address} do not answer ({failed!s:.200}): run the "
                "same command again later; what was fetched is kept"
            )

    def _results(self, session: requests.Session, word: str) -> list[dict[str, str]]:
        found: list[dict[str, str]] = []
        last_full = None
        for page in range(1, _PAGES + 1):
            answer = self._page(session, word, page)
            if not answer["results"]:
                self._require_engines(session, answer, last_full)
                break
            found += answer["results"]
            last_full = answer
        return found

    def snippets(self, word: str) -> list[str]:
        """Return the title and text of each distinct search result for a word."""
        retry = Retry(3, backoff_factor=0.5, status_forcelist=(429, 502, 503))
        try:
            with requests.Session() as session:
                session.mount(self.address, HTTPAdapter(max_retries=retry))
                results = self._results(session, word)
            found = [f"{each.get('title') or ''} {each.get('content') or ''}" for each in results]
        except (requests.RequestException, KeyError, TypeError, AttributeError) as error:
            raise UserError(
                f"SearXNG at {self.address} gave no results ({error!s:.100}): check the address, "
                "and that json is among the server's search formats"
            ) from error
        return list(dict.fromkeys(found))


def cache_snippets(folder: Location, source: SearXNG, words: list[str]) -> None:
    """Fetch the snippets of each word that has no file yet, and write them one on a line."""
    present = {name.lower().removesuffix(".txt") for name in folder.names()}
    for word in words:
        # Escape slashes and dots, so that the file is neither outside the folder nor hidden.
        name = quote(word, safe="").replace(".", "%2E")
        if word not in present and name.lower() not in present:
            lines = (" ".join(snippet.split()) + "\n" for snippet in source.snippets(word))
            (folder / f"{name}.txt").write("".join(lines).encode(errors="replace"))
