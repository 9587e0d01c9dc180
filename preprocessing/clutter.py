"""Recognising by name the files that tools and people leave beside a corpus."""

import re
from collections.abc import Sequence

_DOCUMENTS = "pdf|docx?|xlsx?|pptx?|od[tsp]|epub|rtf"
_NOTES = "readme|license|licence|copying|copyright|citation|changelog|notice|datasheet"
_ABOUT = "[a-z]{2}|data|corpus|mit|apache"  # as in README.de.md

# Each is matched against a whole name, in any letter case.
_REASONS = {
    rf"(00)?({_NOTES})([-_.]({_ABOUT}))?(\.(txt|md|rst|html?|cff|bib))?": "a note",
    r".*\.(crc|md5|sha\d*)|(md5|sha\d*|check)sums?(\.\w+)?": "checksums",
    r"_success|_(common_)?metadata|_(started|committed)_\d+|.*\.(lock|done)": "a tool's marker",
    r"(dataset_(infos?|dict)|state)\.json|cache-[0-9a-f]{16}.*\.arrow": "a dataset's bookkeeping",
    r".*\.(pyc?|sh|ipynb|ya?ml|toml|ini|cfg|js|css|dtd|xsd|sql)|makefile": "code or settings",
    r".*(~|\.bak|\.tmp|\.part|\.crdownload)": "a copy or an unfinished file",
    r".*\.(png|jpe?g|gif|svg|webp|tiff?|bmp|ico|mp[34]|wav|flac|ogg|avi|mkv|mov)": "not text",
    r".*\.(np[yz]|pkl|pickle|pth|safetensors|h5|db|sqlite3?|idx|index|faiss|bin|model)": "not text",
    r".*(model|checkpoint|weights).*\.pt": "not text",  # any other is Portuguese
    r"[a-z]{3}.*_\d+[km]-(words\w*|sources|inv_\w+|co_[ns]|sim_\w+|meta)\.txt": "Leipzig's index",
    r"(train|prepare|run|debug|error)\w*\.log|.*:zone\.identifier": "a tool's record",
    rf".*\.({_DOCUMENTS})": "not plain text",
}
_LIST_OF_SPLITS = "dataset_dict.json"
_IN_A_FOLDER = re.compile(r"(.*/)([^/]+)/[^/]+")
_ON_THE_HUB = re.compile(r"(.*/)(\w+)-\d{5}-of-\d{5}[^/]*")


def is_document(path: str) -> bool:
    return bool(re.search(rf"\.({_DOCUMENTS})$", path, re.IGNORECASE))


def reason_to_skip(path: str) -> str | None:
    """Return what kind of clutter a file's name shows it to be, or None if it may be a corpus."""
    name = path.rpartition("/")[2]
    matches = (why for names, why in _REASONS.items() if re.fullmatch(names, name, re.IGNORECASE))
    return next(matches, None)


def other_splits(paths: Sequence[str]) -> dict[str, str]:
    """Find the files of Hugging Face's datasets that lie beside a split `train`, and say so."""
    saved = {path.removesuffix(_LIST_OF_SPLITS) for path in paths if path.endswith(_LIST_OF_SPLITS)}
    splits = {}  # the dataset's folder and the split's name, by path
    for path in paths:
        if ((found := _IN_A_FOLDER.fullmatch(path)) and found[1] in saved) or (
            found := _ON_THE_HUB.fullmatch(path)
        ):
            splits[path] = found.groups()
    with_train = {folder for folder, name in splits.values() if name == "train"}
    return {
        path: f"of the split {name!r}, and only 'train' is read"
        for path, (folder, name) in splits.items()
        if name != "train" and folder in with_train
    }
