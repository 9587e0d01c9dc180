"""Wrapped text, sequences of ids, and scripts without spaces are each read rightly by default."""

import json
import sys
import textwrap

import numpy as np
import pyarrow as pa
import pytest

from fire_dist import UserError
from preprocessing.prepare import prepare
from preprocessing.settings import Preparation
from tests.helpers import all_words
from tests.preprocessing.files import prepared
from tests.preprocessing.test_layouts import arrow, passages, text_of

PROSE = (
    "The keepers of the lighthouse wrote down every ship that passed the well-known cape, and "
    "their notebooks went to the admiralty each spring. Nobody read them there for many years, "
    "until a clerk with a well-known love of weather began to count the storms in them."
)
TOKENS = PROSE.lower().replace(",", " ,").replace(".", " .")


def scanned(text, width=46):
    """Fills each line to the brim, and breaks words to do so."""
    lines = []
    while len(text) > width:
        cut = max(text.rfind(" ", 0, width), text.rfind("-", 0, width))
        if width - cut > 3 and text[width - 2 : width + 1].isalpha() and text[cut] == " ":
            lines, text = [*lines, f"{text[: width - 1]}-"], text[width - 1 :]
        else:
            lines, text = [*lines, text[: cut + 1].rstrip()], text[cut + 1 :]
    return "\n".join([*lines, text])


def book(text):
    return f"*** START OF THE PROJECT GUTENBERG EBOOK A ***\n{text.replace(' ship', ' _ship_')}"


@pytest.mark.parametrize("piece_chars", [8_000_000, 700])
@pytest.mark.parametrize("layout", [str, book, lambda text: json.dumps({"text": text})])
@pytest.mark.parametrize("wrap", [textwrap.fill, scanned, lambda text: scanned(text, 70)])
@pytest.mark.parametrize("line_end", ["\n", " \r\n"])
def test_wrapped_text_reads_as_its_paragraphs(tmp_path, piece_chars, layout, wrap, line_end):
    text = f"{wrap(PROSE)}\n\n".replace("\n", line_end) * 20
    assert passages(prepared(tmp_path, "a", layout(text), piece_chars)) == [TOKENS] * 20


def test_a_hyphen_at_a_line_s_end_stays_where_it_belongs(tmp_path):
    text = "an Anglo-\nSaxon covid-\n19 far-\nflung far-flung PARLIA-\nMENT har\u00ad\nbour"
    text += " pre-\nand self-\nharm light-\n\n\fhouse"
    dataset = prepared(tmp_path, "a", text, paragraphs=True)
    assert (
        text_of(dataset) == "an anglo-saxon covid-19 far-flung far-flung parliament harbour "
        "pre - and self-harm lighthouse"
    )


@pytest.mark.parametrize(
    ("text", "paragraphs"),
    [
        (textwrap.fill(PROSE, 26), 1),
        (textwrap.fill(PROSE).replace("\n", "\n\n"), 1),
        (f"{textwrap.fill(PROSE, initial_indent='    ')}\n" * 3, 3),
        (textwrap.fill("یہ ایک لمبا جملہ ہے جو کئی سطروں میں لکھا گیا ہے۔ " * 5, 40), 1),
        (
            "Die Leute haben am Montag lange über die alten\n"
            "Boote im Hafen geredet und dem neuen Bürger-\n"
            "meister die Frage gestellt, wer denn nun für die\nArbeit zahlt.",
            1,
        ),
    ],
    ids=["narrow", "double-spaced", "indents", "urdu", "german"],
)
def test_other_ways_to_wrap(tmp_path, text, paragraphs):
    assert len(passages(prepared(tmp_path, "a", text))) == paragraphs


def test_wrapped_chinese_has_no_space_at_a_line_s_end(tmp_path):
    text = "我们都非常喜欢音乐，他们也经常在学校里面听音乐。" * 9
    wrapped = "\n".join(textwrap.wrap(text, 25))
    (tmp_path / "b").mkdir()
    assert passages(prepared(tmp_path, "a", wrapped)) == passages(
        prepared(tmp_path / "b", "a", text)
    )


def random_lines(item, separator=" ", lengths=(6, 7), lines=40):
    random = np.random.default_rng(0)
    rows = [map(item, random.integers(30, size=random.integers(*lengths))) for _ in range(lines)]
    return "".join(separator.join(row) + "\n" for row in rows)


def k_mer(n):
    return "".join("ACGT"[n >> shift & 3] for shift in (0, 2, 4, 1))


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{sentence}.\n" for sentence in PROSE.split(".")[:2] * 9),
        "Storms close the harbour for a second week\nCouncil votes on the new sea wall. Again\n"
        * 9,
        random_lines(k_mer, lengths=(12, 13)),
        "saw the new film and it was great. go see it\nmy cat tipped the coffee over again today\n"
        * 3,
    ],
    ids=["sentences", "headlines", "k-mers", "posts"],
)
def test_lines_that_their_author_broke_stay_apart(tmp_path, text):
    assert len(passages(prepared(tmp_path, "a", text))) == text.count("\n")


def test_lines_stay_apart_if_that_is_asked_for(tmp_path):
    text = textwrap.fill(PROSE)
    assert len(passages(prepared(tmp_path, "a", text, paragraphs=False))) == text.count("\n") + 1


ITEMS = {
    "ids": "sku{}".format,
    "numbers": str,
    "uris": "https://a.org/item/{}_(x).".format,
    "brackets": "<http://a.org/{}>".format,
    "prefixed": "wd:Q{}".format,
    "places": "dbr:Paris,_Texas_({})".format,
    "molecules": "CC(=O)O{}".format,
    "typed": lambda n: f"{['user', 'item'][n % 2]}_{chr(65 + n % 26)}",
    "paths": lambda n: f"/m/{k_mer(n)}",
    "sources": "cat={0}|id={0}".format,
}


@pytest.mark.parametrize("item", ITEMS)
@pytest.mark.parametrize("separator", [" ", "\t"])
@pytest.mark.parametrize("lengths", [(2, 3), (6, 7), (2, 9)])
def test_sequences_keep_every_token(tmp_path, item, separator, lengths):
    text = random_lines(ITEMS[item], separator, lengths)
    dataset = prepared(tmp_path, "a.txt", text)
    assert all_words(dataset) == text.lower().split()
    assert dataset.vocabulary.tokens(text) == text.lower().split()


@pytest.mark.parametrize(
    "text",
    [
        random_lines(k_mer),
        random_lines(k_mer, "\t", (2, 9)),
        random_lines(lambda n: ["milk", "eggs", "tea"][n % 3], "\t", (2, 9)),
        "we sat in boats\nthey ran in fields\n\nshe slept at home\nhe swam in lakes\n",
        "so I went home\nand I saw rain\nbut I said no\n",
        "ann KNOWS bob\nbob LIKES tea\ncy KNOWS ann\n",
        "def f ( x ) :\n    return List<S> ( a < b )\n",
    ],
    ids=lambda text: text[:12],
)
def test_no_guess_drops_words(tmp_path, text):
    assert "".join(all_words(prepared(tmp_path, "a.txt", text))) == "".join(text.lower().split())


def test_baskets_may_have_commas(tmp_path):
    text = random_lines(lambda n: str(n * 30), ",", (1, 6))
    assert all_words(prepared(tmp_path, "a.csv", text)) == text.replace(",", " ").split()


def test_records_are_ids_or_prose_as_a_whole(tmp_path):
    texts = ["MRN:1 BP:120/80 " * 20 + PROSE * 3, "<p>Owls</p> <p>flew</p>"]
    for name, text in zip("ab", texts, strict=True):
        (tmp_path / name).mkdir()
        words = all_words(prepared(tmp_path / name, "a.jsonl", json.dumps({"text": text})))
        assert words[-1] in (".", "flew")


def test_an_even_table_of_words_is_refused_with_advice_that_works(tmp_path):
    text = random_lines(k_mer, "\t")
    with pytest.raises(UserError, match="--format tokenized"):
        prepared(tmp_path, "a.txt", text)
    assert all_words(prepared(tmp_path, "a.txt", text, format="tokenized")) == text.lower().split()


@pytest.mark.parametrize(("format", "is_said"), [("auto", True), ("conll", False)])
def test_a_guess_that_leaves_most_of_a_file_unread_says_so(tmp_path, caplog, format, is_said):
    prepared(tmp_path, "a", "Owls\tNNS\n.\tSENT\n\n" * 2000 + PROSE * 200, format=format)
    assert ("is taken for conll" in caplog.text) == is_said


def test_a_comment_does_not_reach_over_records(tmp_path):
    data = "".join(json.dumps({"text": text}) + "\n" for text in ["a <!--", "owls", "--> b"])
    assert "owls" in all_words(prepared(tmp_path, "a", data))


def test_a_file_of_wikipedia_may_begin_inside_an_article(tmp_path):
    data = "Owls flew.\n" * 3000 + '</doc>\n<doc id="2" title="Mice">\nMice\n</doc>\n'
    assert set(all_words(prepared(tmp_path, "a", data))) == {"owls", "flew", ".", "mice"}


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["Žába sat.\r\n", "id\ttext\r\n1\tŽába sat.\r\n"])
def test_utf_16_is_known_by_its_mark(tmp_path, encoding, text):
    assert text_of(prepared(tmp_path, "a.txt", f"\ufeff{text}".encode(encoding))) == "žába sat ."


@pytest.mark.parametrize(
    ("text", "settings", "expected"),
    [
        ("我们都喜欢音乐。", {}, "我们 都 喜欢 音乐 。"),
        ("我们喜欢，他们喜欢。", {}, "我们 喜欢 , 他们 喜欢 。"),
        ("a " * 1500 + "我们喜欢音乐 " * 900, {}, "a " * 1500 + " ".join(["我们 喜欢 音乐"] * 900)),
        ("猫が窓を見る", {}, "猫 が 窓 を 見る"),
        ("วันนี้อากาศดีมาก", {}, "วัน นี้ อากาศ ดี มาก"),
        ("中华民族 的 歌", {}, "中华民族 的 歌"),
        ("a " * 99 + "我们喜欢音乐", {}, "a " * 99 + "我们喜欢音乐"),
        ("a " * 99 + "我们喜欢音乐", {"language": "Chinese"}, "a " * 99 + "我们 喜欢 音乐"),
    ],
    ids=[
        "chinese",
        "short runs",
        "after a preface",
        "japanese",
        "thai",
        "segmented before",
        "a name in english",
        "named",
    ],
)
def test_a_script_without_spaces_is_segmented_and_so_are_its_queries(
    tmp_path, text, settings, expected
):
    dataset = prepared(tmp_path, "a.txt", text, **settings)
    assert text_of(dataset) == " ".join(dataset.vocabulary.tokens(text)) == expected


@pytest.mark.parametrize(
    ("text", "settings", "missing", "message"),
    [
        ("我们都喜欢音乐", {}, "icu4py.breakers", r"fire-dist\[segmenting\]"),
        ("我们都喜欢音乐", {"tokenizer": "nltk"}, "", "--tokenizer standard"),
        ("Owls flew.", {"lemmas": True}, "simplemma", r"fire-dist\[lemmas\]"),
        ("Owls flew.", {"lemmas": True, "language": "zh"}, "", "no lemmatiser for .*'zh'"),
        (
            "Eulen flogen über unsere Häuser.",
            {"lemmas": True},
            "",
            "may be in 'de': pass --language",
        ),
    ],
)
def test_what_would_give_a_useless_dataset_is_refused(
    tmp_path, monkeypatch, text, settings, missing, message
):
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(UserError, match=message):
        prepared(tmp_path, "a.txt", text, **settings)
    assert not (tmp_path / "out/manifest.json").exists()


@pytest.mark.parametrize("path", ["{}/data-00000-of-00001.arrow", "data/{}-00000-of-00001.arrow"])
def test_of_a_saved_dataset_s_splits_train_is_read(tmp_path, path):
    for split in "train", "test":
        file = tmp_path / "in" / path.format(split)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(arrow(pa.ipc.new_stream, text=[split]))
    if not path.startswith("data"):
        (tmp_path / "in/dataset_dict.json").write_text('{"splits": ["train", "test"]}')
    dataset = prepare([tmp_path / "in"], tmp_path / "out", Preparation(min_count=1))
    assert all_words(dataset) == ["train"]
    assert "only 'train' is read" in str(dataset.report["passed_over"])
