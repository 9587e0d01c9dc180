"""Every token leads back to its text, and to its document."""

import csv
import datetime
import html
import io
import json
import re
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fire_dist import UserError
from fire_dist.storage import source
from fire_dist.storage.location import Location
from fire_dist.storage.renumbering import joined
from fire_dist.storage.source import Source
from fire_dist.text import tokenizer
from fire_dist.text.rules import Rules
from preprocessing.prepare import prepare
from preprocessing.settings import FORMATS, Preparation
from tests.fire_dist.text.test_any_script import TRICKY
from tests.helpers import all_words, flip_a_byte, toy_text
from tests.preprocessing.files import parquet, prepared
from tests.preprocessing.test_layouts import LAYOUTS, WITH_LEMMAS, arrow


def all_uses(dataset):
    return Source(dataset).quoted(np.arange(dataset.tokens)).to_pylist()


def table(texts, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([("id", "text"), *enumerate(texts)])
    return out.getvalue()


def as_lines(data):
    return data, data.split("\n")


def tokens_of(text):
    return [word for word in tokenizer.clean(text).replace("<", "‹").split() if word[0] != "#"] or [
        "x"
    ]


def articles(texts):
    bodies = [f"{html.escape(text)}\n" for text in texts]
    return "".join(f'<doc id="{n}">\n{body}</doc>\n' for n, body in enumerate(bodies)), bodies


def token_lines(texts, top, bottom):
    lists = list(map(tokens_of, texts))
    data = "".join(top + "".join(f"{word}\tX\n" for word in words) + bottom for words in lists)
    return data, lists


def conll(texts):
    data, lists = token_lines(texts, "", "\n")
    first_lines = np.cumsum([0, *(len(words) + 1 for words in lists)]).tolist()
    return data, dict(zip(first_lines, map(" ".join, lists), strict=False))


def vertical(texts):
    data, lists = token_lines(texts, "<doc>\n", "</doc>\n")
    return data, list(map(" ".join, lists))


def one_line(texts):
    return [" ".join(text.split()) for text in texts]


# From some texts, a file and the text of each of its records
WRITERS = {
    "text": lambda texts: as_lines("\n".join(texts)),
    "tokenized": lambda texts: as_lines("\n".join(texts)),
    "baskets": lambda texts: as_lines("\n".join(texts)),
    "numbered": lambda texts: as_lines("".join(f"{n}\t{t}\n" for n, t in enumerate(texts))),
    "html": lambda texts: as_lines("".join(f"<p><b>{html.escape(t)}</b></p>\n" for t in texts)),
    "subtitles": lambda texts: as_lines(
        "".join(f"1\n00:01,000 --> 00:02,000\n<i>{text}</i>\n\n" for text in texts)
    ),
    "gutenberg": lambda texts: as_lines(
        "\n".join(["Title", "*** START OF THE PROJECT GUTENBERG X", *texts])
    ),
    "wikiextractor": articles,
    "vertical": vertical,
    "conll": conll,
    "ukwac": lambda texts: ("".join(f"CURRENT URL x\n{t}\n" for t in texts), texts),
    "csv": lambda texts: (table(texts), texts),
    "tsv": lambda texts: (
        "id\ttext\n" + "".join(f"1\t{text}\n" for text in one_line(texts)),
        one_line(texts),
    ),
    "jsonl": lambda texts: ("".join(json.dumps({"text": t}) + "\n" for t in texts), texts),
    "parquet": lambda texts: (parquet(text=texts), texts),
    "arrow": lambda texts: (arrow(pa.ipc.new_file, text=texts), texts),
}
PIECES = [
    *TRICKY,
    *[" new york ", " Banks ", "were", " ﬁsh", "ـ", "½", "²", "’s", "…", "—", "ｶﾞ", "我们喜欢音乐"],
    *["&eacute;", "<b>", "-\n", "\n\n", "\t", "\xa0", "\x02", "\x07", "한", "\u1112\u1161"],
]
CHARACTERS = st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")
TEXTS = st.lists(st.sampled_from(PIECES) | CHARACTERS, max_size=40).map("".join)
OPTIONS = [{}, {"lemmas": True}, {"tokenizer": "nltk"}, {"keep_case": True}, {"paragraphs": True}]


def letters(text, rules):
    """What is left of a spelling without markup, case, accents and marks."""
    for _ in range(2):
        text = re.sub("</?b>", "", html.unescape(text))
    plain = unicodedata.normalize("NFKD", rules.spelled(text)).casefold()
    return "".join(filter(str.isalnum, plain))


def test_each_format_is_held_to_its_source():
    assert set(WRITERS) == set(FORMATS)


@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=6)
@given(
    st.lists(TEXTS, min_size=1, max_size=4), st.sampled_from(OPTIONS), st.sampled_from([150, 9999])
)
def test_offsets_hold_in_the_source(tmp_path_factory, format, texts, options, piece_chars):
    folder = tmp_path_factory.mktemp("offsets")
    (folder / "phrases").write_text("New York\n")
    data, records = WRITERS[format]([*texts, "The banks of New York were there."])
    given = {"format": format, "encoding": "utf-8", "phrase_list": str(folder / "phrases")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "BLOCK_TOKENS", 7)
        patch.setattr("fire_dist.text.lemmas._SHARE_KNOWN", 0)
        patch.setattr("fire_dist.text.segmenting._SMALLEST_SHARE", float("tokenizer" in options))
        dataset = prepared(folder, "corpus", data, piece_chars, **given, **options)
        uses = all_uses(dataset)

    rules, words = dataset.vocabulary.rules, all_words(dataset)
    assert "new_york" in map(str.lower, words)
    are_lines = isinstance(data, str) and records == data.split("\n")
    for use, word in zip(uses, words, strict=True):
        text = "\n".join(records[use["record"] :]) if are_lines else records[use["record"]]
        assert text[use["start"] : use["end"]] == use["word"]
        assert use["left"] + use["word"] + use["right"] in (data if are_lines else text + " ")
        if (
            letters(word, rules)
            and not rules.lemmas
            and unicodedata.is_normalized("NFKC", use["word"])
        ):
            assert letters(use["word"], rules) == letters(word, rules)
        elif word in ("bank", "be"):
            form = letters(use["word"], rules)
            assert form in ("banks", "were") or rules.lemma(form) == word  # a drawn M is "be"


@given(TEXTS, st.sampled_from([1, 2, 3]))
def test_every_version_s_spans_go_forward_and_leave_out_no_letter(text, version):
    text = tokenizer.clean(text)
    spans = tokenizer.tokenize(text, Rules(version=version), with_spans=True).spans
    assert (np.diff(spans, axis=0) >= 0).all()
    covered = {place for start, stop in spans for place in range(start, stop)}
    assert all(
        place in covered for place, each in enumerate(text) if each.isascii() and each.isalnum()
    )


@pytest.mark.parametrize(
    "name", sorted(LAYOUTS.keys() - {"tagged.txt"})
)  # which marks no sentences
def test_a_layout_gives_its_sentences_as_written(tmp_path, name):
    use = all_uses(prepared(tmp_path, name, LAYOUTS[name]))[0]
    assert (use["left"], use["word"][:3], use["file"]) == ("", "Owl", str(tmp_path / name))
    assert "flew" in use["right"] and "Mi" not in use["right"]


@pytest.mark.parametrize("name", WITH_LEMMAS)
def test_a_column_of_lemmas_is_quoted_by_its_words(tmp_path, name):
    uses = all_uses(prepared(tmp_path, name, LAYOUTS[name], column="lemma"))
    assert [use["word"].strip() for use in uses] == ["Owls", "flew", ".", "Mice", "hid", "."]


def own_columns(dataset):
    ours = {"left", "word", "right", "sense", "sense_label", "probability", "file", "start", "end"}
    uses = all_uses(dataset)
    return [
        {k: v for k, v in use.items() if k not in ours} for use in uses if use["word"] == "Owls"
    ]


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        (
            "a.csv",
            "Notes\n,id,Text,word,x,x\n\n0,007,Mice,a,1,1\n,,,,,\n1,8,,b,2,2\n2,9,Owls,c,2.5,\n",
            {"record": 2, "column1": 2, "id": "9", "document_word": "c", "x": 2.5, "column6": None},
        ),
        (
            "a.jsonl",
            '{"text": "x", "n": 1, "m": 1}\n\n'
            '{"text": "Owls", "id": "7", "tags": ["é"], "n": "a", "ok": true}',
            {"record": 1, "n": "a", "m": None, "id": "7", "tags": '["é"]', "ok": True},
        ),
        (
            "a.parquet",
            parquet(
                text=["Owls"], day=[datetime.date(2001, 2, 3)], png=[b"1"], n=[2**62], x=[1e300]
            ),
            {"record": 0, "day": "2001-02-03", "n": str(2**62), "x": 1e300},
        ),
        (
            "wiki",
            '<doc id="1" title="x">\nx\n</doc>\n<doc id="2" title="The "A" &amp; B">\nOwls\n</doc>',
            {"record": 1, "id": 2, "title": 'The "A" & B'},
        ),
        (
            "a.vert",
            "<doc year='1990' by=me>\n<p n=\"1\">\n<s>\nOwls\tN\n</s>\n",
            {"record": 0, "year": 1990, "by": "me"},
        ),
        (
            "b.csv",
            "text,code,ok,start,document_start\nx,1.1,True,1,2,\nOwls,1.10,FALSE,3,4,\n",
            {
                "record": 1,
                "code": "1.10",
                "ok": False,
                "document_document_start": 3,
                "document_start": 4,
            },
        ),
        ("c.csv", "id,text,year\n1,Owls,1990,\n", {"record": 0, "id": 1, "year": 1990}),
        ("ukwac", "CURRENT URL http://a.org\nOwls .\n", {"record": 0, "url": "http://a.org"}),
        ("a.txt", "Mice\r\n\r\nOwls\r\n", {"record": 2}),
    ],
    ids=lambda value: str(value)[:10],
)
def test_a_document_keeps_its_columns(tmp_path, name, data, expected):
    assert own_columns(prepared(tmp_path, name, data)) == [expected]


def test_files_with_other_columns_make_one_table(tmp_path):
    files = {
        "a.csv": "year,text\n1990,Owls\n",
        "b.jsonl": '{"text": "Owls", "year": 2.5, "by": "x"}',
    }
    for name, data in files.items():
        (tmp_path / name).write_text(data)
    dataset = prepare(
        [tmp_path / name for name in files], tmp_path / "out", Preparation(min_count=1)
    )
    assert own_columns(dataset) == [
        {"record": 0, "year": 1990, "by": None},
        {"record": 0, "year": 2.5, "by": "x"},
    ]


def test_a_wrapped_sentence_keeps_its_line_ends(tmp_path):
    text = "The owls of the har-\r\nbour flew\r\nfar away."
    use = all_uses(prepared(tmp_path, "a.txt", text, paragraphs=True))[4]
    assert (use["word"], use["left"] + use["word"] + use["right"]) == ("har-\r\nbour", text)


def test_a_cell_keeps_its_line_ends_and_markup(tmp_path):
    text = "One.\r\nA caf&eacute; by the <i>lake</i>\x0c&amp; sea. Two."
    use = all_uses(prepared(tmp_path, "a.csv", table([text])))[3]
    assert (use["left"], use["word"], use["right"]) == ("A ", "caf&eacute;", text[19:-5])
    assert text[use["start"] : use["end"]] == use["word"]


@pytest.mark.parametrize("line_end", ["\n", " "])
def test_many_tasks_number_the_lines_of_one_file(tmp_path, line_end):
    lines = toy_text(300).replace("river", "Река").replace("\n", line_end).split("\n")
    dataset = prepared(tmp_path, "a.txt", "\n".join(lines), piece_chars=3000)
    assert dataset.stored["spans"] and dataset.shard_count > 5
    for use in all_uses(dataset):
        assert lines[use["record"]][use["start"] : use["end"]] == use["word"]
        assert len((use["left"] + use["word"] + use["right"]).split()) == 10


def test_without_its_source_a_dataset_has_tokens_for_text(tmp_path):
    dataset = prepared(tmp_path, "a.csv", "id,text\nSECRET,Owls flew. Mice hid.", source=False)
    assert not (tmp_path / "out/source").exists()
    use = all_uses(dataset)[1]
    assert (use["left"], use["word"], use["right"], use["record"]) == ("owls ", "flew", " .", None)
    with pytest.raises(UserError, match="other files or settings"):
        prepare([tmp_path / "a.csv"], tmp_path / "out", Preparation(min_count=1))


def test_the_source_does_not_change_the_tokens(corpus, dataset, tmp_path):
    bare = prepare([corpus], tmp_path, Preparation(source=False), piece_chars=40_000)
    assert bare.fingerprint == dataset.fingerprint


def test_the_source_is_small(shared, tmp_path):
    dataset = prepare([shared / "data/wiki17/wiki_00.bz2"], tmp_path)
    sizes = {name: file["bytes"] for name, file in dataset.stored["files"].items()}
    assert sum(sizes.values()) < 1.7 * sum(sizes[name] for name in sizes if "source" not in name)


@pytest.mark.parametrize("name", ["source/000001.arrow", "source/000001.parquet"])
def test_a_damaged_source_is_named_and_rebuilt(corpus, dataset, tmp_path, name):
    again = prepare([corpus], tmp_path, piece_chars=40_000)
    flip_a_byte(tmp_path / name)
    with pytest.raises(UserError, match=f"{name} is missing or damaged"):
        all_uses(again)
    assert all_uses(prepare([corpus], tmp_path, piece_chars=40_000)) == all_uses(dataset)


def test_joined_datasets_keep_their_sources(dataset, tmp_path):
    other = prepared(tmp_path, "a.csv", "year,text\n1990,Owls flew.")
    both = joined(
        [dataset, other], dataset.vocabulary + other.vocabulary, Location(tmp_path / "both")
    )
    assert all_uses(both) == [use | {"year": None} for use in all_uses(dataset)] + all_uses(other)


def test_too_many_columns_are_refused_with_a_way_out(tmp_path):
    data = "".join(json.dumps({"text": "Owls", f"key{n}": 1}) + "\n" for n in range(1001))
    with pytest.raises(UserError, match=r"over 1,000 columns.*--no-source"):
        prepared(tmp_path, "a.jsonl", data)
    assert prepared(tmp_path, "a.jsonl", data, source=False).tokens == 1001
