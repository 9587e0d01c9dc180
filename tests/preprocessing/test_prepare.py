import bz2
import gzip
import json
import lzma
import os
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fire_dist import UserError
from fire_dist.executor import in_process
from fire_dist.storage.arrow_files import vocabulary_bytes
from fire_dist.storage.location import Location
from fire_dist.text import tokenizer
from fire_dist.text.vocabulary import Vocabulary
from preprocessing.prepare import is_begun, prepare
from preprocessing.settings import Preparation
from tests.helpers import all_words, toy_text
from tests.preprocessing.files import parquet, prepared, zipped, zstd

LINES = ["The café isn't open. Null, NaN and NA!", "Москва и 東京"]
TEXT = "\n".join(LINES) + "\n"
WORDS = [
    "the",
    "café",
    "is",
    "n't",
    "open",
    ".",
    "null",
    ",",
    "nan",
    "and",
    "na",
    "!",
    "москва",
    "и",
    "東京",
]


def two_frames(compress):
    return b"".join(compress(f"{line}\n".encode()) for line in LINES)


SAME_TEXT = {
    "a.txt": TEXT.encode(),
    "no final newline": TEXT.strip().encode(),
    "crlf.txt": TEXT.replace("\n", "\r\n\r\n").encode(),
    "bom.txt": TEXT.encode("utf-8-sig"),
    "a.txt.gz": two_frames(gzip.compress),
    "A.TXT.BZ2": two_frames(bz2.compress),
    "a.xz": two_frames(lzma.compress),
    "a.zst": two_frames(zstd),
    "a.zip": zipped(**{"1.txt": LINES[0], "2.txt": LINES[1], "__MACOSX/._1.txt": "\0"}),
    "odd [1]*.txt": TEXT.encode(),
    "a.jsonl": "\r\n\r\n".join(
        json.dumps({"id": 1, "text": text}) for text in [*LINES, None]
    ).encode("utf-8-sig"),
    "a.parquet": parquet(id=[1, 2, 3], text=[*LINES, None]),
    "wiki_00": (
        f'<doc id="1" title="a > b">\n{LINES[0]}<br>\n</doc>\n'
        f'<doc id="2">\n<b>{LINES[1]}</b>\n</doc>'
    ).encode(),
}


@pytest.mark.parametrize("name", SAME_TEXT)
def test_every_form_of_a_text_gives_the_same_tokens(tmp_path, name):
    dataset = prepared(tmp_path, name, SAME_TEXT[name])
    assert all_words(dataset) == WORDS
    assert dataset.info()["sentences"] == 3
    assert np.flatnonzero(dataset.read(0, 15, tokenizer.PASSAGE_END)[1]).tolist() == [11, 14]


@pytest.mark.parametrize("text", [TEXT, json.dumps({"text": TEXT})])
def test_a_named_encoding(tmp_path, text):
    assert all_words(prepared(tmp_path, "a.txt", text.encode("utf-16"), encoding="UTF-16")) == WORDS


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", "café".encode("cp1252"), r"a\.txt .*--encoding"),
        ("a.txt", "words".encode("utf-16-le"), r"a\.txt.*--encoding utf-16"),
        ("a.gz", gzip.compress(toy_text(50).encode())[:-30], r"a\.gz is truncated"),
        ("a.bz2", bz2.compress(toy_text(50).encode())[:-30], r"a\.bz2 is truncated"),
        ("a.xz", lzma.compress(toy_text(50).encode())[:-30], r"a\.xz is truncated"),
        ("a.zst", zstd(toy_text(9000).encode())[:-30], r"a\.zst is truncated"),
        ("a.zip", zipped(a=TEXT)[:-30], r"a\.zip is truncated"),
        ("a.gz", TEXT.encode(), r"a\.gz is truncated or unreadable"),
        ("a.parquet", parquet(text=LINES)[:-30], r"a\.parquet is truncated"),
        ("a.tar.gz", b"x", "unsupported archive"),
        ("a.7z", b"x", "unsupported archive"),
        ("a.xml", b"<mediawiki xmlns=", "WikiExtractor"),
        ("a.json", b'[{"text": "x"}]', "JSON Lines"),
        ("a.json", rb'["He said \"no\".", "y"]', "JSON Lines"),
        ("a.xml", b'<?xml version="1.0"?>\n<TEI>', "it is XML"),
        ("a.txt", b"id\tbody\tstars\r\n" + b"1\tA boat.\t5\r\n" * 3, "it is a table.*'body'"),
        ("a", gzip.compress(TEXT.encode()), "if it is compressed"),
        ("a.CSV", b"id,body\n1,x", "it is a table.*--text-field"),
        ("a.xml", "<s>\ncafé\tN\tx\n".encode(), "--encoding utf-8"),
        ("a.txt", "CURRENT URL x\ny".encode("utf-8-sig"), "--encoding utf-8"),
        ("a.txt", b"", "empty"),
        ("a.txt", b" \n\n", "empty"),
        ("a.txt", b"all words are rare", "--min-count"),
        ("a.jsonl", b'{"body": "x"}', "--text-field"),
        ("a.jsonl", b'{"text": [7]}', r"holds \[7\], which is neither"),
        ("a.jsonl", b'{"text": "x"}\n\n{"text": ', "line 3 is not a JSON object"),
        ("a.JSONL", b'// exported\n{"text": "x"}', "line 1 is not a JSON object"),
        (
            "a.txt",
            b'My export\r\n\r\n{"text": "x"}\r\n{"text": "x"}',
            "line 1 is not a JSON object",
        ),
        ("a.parquet", parquet(body=LINES), r"\['body'\] as --text-field"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause_and_leaves_nothing(tmp_path, name, data, message):
    with pytest.raises(UserError, match=message):
        prepared(tmp_path, name, data, min_count=2)
    assert not (tmp_path / "out").exists()


def test_a_vocabulary_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("fire_dist.text.vocabulary.MAX_WORDS", 3)
    with pytest.raises(UserError, match="exceeds 3 words: raise --min-count"):
        prepared(tmp_path, "a.txt", b"a b c d")


def test_a_few_numbered_lines_are_no_table(tmp_path):
    assert (
        prepared(tmp_path, "a.txt", b"1\tOne\n2\tTwo\n3\tThree\n" + b"A boat.\n" * 4).tokens == 18
    )


def test_a_pipe_and_an_empty_path_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, message in (tmp_path / "pipe", "save the text to a file"), ("", "a path is empty"):
        with pytest.raises(UserError, match=message):
            prepare([name], tmp_path / "out")


def test_files_folders_and_globs(tmp_path):
    for name in (
        "in/b.txt",
        "in/a/c.txt",
        "in/d.md",
        "in/.git/config",
        "in/Thumbs.db",
        "in/manifest.json",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name.rpartition("/")[2].partition(".")[0])
    every = Preparation(min_count=1)
    for out in "in/first", "in/second":  # a dataset among the texts is not read as text
        assert all_words(prepare([tmp_path / "in"], tmp_path / out, every)) == [
            "c",
            "b",
            "d",
            "manifest",
        ]
    inputs = [tmp_path / "in/d.md", tmp_path / "in/**/*.txt", tmp_path / "in/b.txt"]
    assert all_words(prepare(inputs, tmp_path / "glob", every)) == ["d", "c", "b"]
    (tmp_path / "links").mkdir()
    (tmp_path / "links/folder").symlink_to(tmp_path / "in/a")
    (tmp_path / "links/loop").symlink_to(tmp_path / "links")
    assert all_words(prepare([tmp_path / "links"], tmp_path / "linked", every)) == ["c"]
    for missing in "in/*.gz", "nowhere":
        with pytest.raises(UserError, match="no file matches"):
            prepare([tmp_path / missing], tmp_path / "none")


def test_other_files_and_other_datasets_are_not_overwritten(corpus, tmp_path):
    (tmp_path / "work").mkdir()
    with pytest.raises(UserError, match="already holds other files"):
        prepare([corpus], tmp_path)
    prepare([corpus], tmp_path / "out")
    with pytest.raises(UserError, match="other files or settings"):
        prepare([corpus], tmp_path / "out", Preparation(min_count=9))


def test_rare_words_and_the_order_of_the_vocabulary(tmp_path):
    dataset = prepared(tmp_path, "a.txt", b"b a c c x b a c y", min_count=2)
    assert (dataset.vocabulary.words, dataset.vocabulary.counts.tolist()) == (
        ["<unk>", "c", "a", "b"],
        [2, 3, 2, 2],
    )
    assert dataset.info()["dropped"] == {"rare words": 2, "rare tokens": 2}


def test_special_looking_words_are_ordinary(tmp_path):
    dataset = prepared(
        tmp_path, "a.txt", b"<unk> <s> null nan NA " * 2 + b"rare", format="tokenized", min_count=2
    )
    vocabulary = dataset.vocabulary
    assert all_words(dataset) == ["<unk>", "<s>", "null", "nan", "na"] * 2 + [vocabulary.words[0]]
    assert len(set(vocabulary.words)) == 6
    assert vocabulary.counts[[0, vocabulary.row("<unk>")]].tolist() == [1, 2]


def test_counts_past_32_bits_are_exact():
    from preprocessing.tasks import _summed

    parts = [
        pa.table({"word": ["a", "b"], "count": [2**31, 2**32]}),
        pa.table({"word": ["b", "a"], "count": [5, 5]}),
    ]
    vocabulary = Vocabulary.from_counts(_summed(parts), 0)
    assert pa.ipc.open_file(vocabulary_bytes(vocabulary)).read_all()["count"].to_pylist() == [
        0,
        2**32 + 5,
        2**31 + 5,
    ]


def test_one_huge_line_is_split_over_tasks_and_loses_no_word(tmp_path):
    words = toy_text(3000).replace(".", "").split()
    dataset = prepared(tmp_path, "text8", " ".join(words).encode(), piece_chars=10_000)
    assert all_words(dataset) == words
    assert dataset.info()["sentences"] == 1
    assert max(dataset.stored["shard_tokens"]) < 3000


@given(
    st.text("ab .\n\"'é", min_size=1, max_size=150),
    st.integers(8, 80),
    st.sampled_from(["text", "jsonl", "vertical"]),
)
def test_ids_and_bounds_do_not_depend_on_the_pieces(tmp_path_factory, text, piece_chars, format):
    text += " a"
    if format == "jsonl":
        text = json.dumps({"text": text})
    elif format == "vertical":
        text = "".join(
            {" ": "</s>\n<s>\n", "\n": "</s>\n</text>\n<text>\n"}.get(c, f"{c}\tX\n") for c in text
        )
    whole, cut = (
        prepared(
            tmp_path_factory.mktemp("p"), "a", text.encode(), size, format=format, encoding="utf-8"
        )
        for size in (10_000, piece_chars)
    )
    assert (cut.vocabulary.words, cut.info()["sentences"]) == (
        whole.vocabulary.words,
        whole.info()["sentences"],
    )
    for end in tokenizer.SENTENCE_END, tokenizer.PASSAGE_END:
        np.testing.assert_array_equal(
            cut.read(0, cut.tokens, end), whole.read(0, whole.tokens, end)
        )


def test_counts_merged_in_many_parts_are_exact(tmp_path, monkeypatch):
    monkeypatch.setattr("preprocessing.stages._COUNTS_A_MERGE", 500)
    monkeypatch.setattr("preprocessing.tasks._FOLD_ROWS", 10)
    words = [f"w{n}" for n in np.random.default_rng(0).zipf(1.2, 10_000)]
    vocabulary = prepared(tmp_path, "a.txt", " ".join(words).encode(), 5000, min_count=2).vocabulary
    expected = {word: count for word, count in Counter(words).items() if count > 1}
    assert dict(zip(vocabulary.words[1:], vocabulary.counts[1:], strict=True)) == expected


@pytest.mark.parametrize("stage", ["count", "encode"])
def test_a_second_call_does_only_what_is_left(corpus, dataset, tmp_path, stage):
    calls = Counter()

    def interrupted(work, items, label):
        for item in items:
            if label == stage and calls[label] == 2:
                raise KeyboardInterrupt
            calls[label] += 1
            yield work(item)

    def counted(work, items, label):
        calls[label] += len(items)
        return in_process(work, items, label)

    with pytest.raises(KeyboardInterrupt):
        prepare([corpus], tmp_path, executor=interrupted, piece_chars=40_000)
    assert (
        prepare([corpus], tmp_path, executor=counted, piece_chars=40_000).fingerprint
        == dataset.fingerprint
    )
    assert [calls["cut"], calls["count"], calls["encode"]] == [dataset.shard_count] * 3
    assert not (tmp_path / "work").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1251", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", " ", " \n \n"])
def test_a_large_plain_file_is_read_by_many_tasks_with_the_same_result(
    tmp_path, encoding, line_end
):
    lines = toy_text(150).replace("river", "Река!").replace("cash", "x" * 300).splitlines()
    (tmp_path / "a.txt").write_bytes(line_end.join(lines).encode(encoding))
    settings, tasks = Preparation(encoding=encoding), Counter()

    def counted(work, items, label):
        tasks[label] += len(items)
        return in_process(work, items, label)

    whole = prepare([tmp_path / "a.txt"], tmp_path / "whole", settings)
    parts = prepare([tmp_path / "a.txt"], tmp_path / "parts", settings, counted, piece_chars=3000)
    assert (tasks["cut"] > 5) == (encoding != "utf-16")
    assert parts.vocabulary.words == whole.vocabulary.words
    for end in tokenizer.SENTENCE_END, tokenizer.PASSAGE_END:
        assert np.array_equal(parts.read(0, parts.tokens, end), whole.read(0, whole.tokens, end))


@pytest.mark.parametrize("had_spans", [False, True])
def test_a_damaged_dataset_is_rebuilt_with_the_shards_that_it_had(
    corpus, tmp_path, monkeypatch, had_spans
):
    with monkeypatch.context() as patch:
        if not had_spans:  # as release 0.1.0 prepared it
            patch.setattr("preprocessing.prepare.divide", lambda file, *_: [file])
        fingerprint = prepare([corpus], tmp_path, piece_chars=40_000).fingerprint
    (tmp_path / "shards/000001.arrow").unlink()
    assert prepare([corpus], tmp_path, piece_chars=40_000).fingerprint == fingerprint


def test_an_expired_credential_is_not_taken_for_damage(corpus, tmp_path, monkeypatch):
    def refuse(file, survey):
        raise PermissionError("ExpiredToken")

    monkeypatch.setattr("preprocessing.pieces.members", refuse)
    with pytest.raises(PermissionError):
        prepare([corpus], tmp_path)
    assert is_begun(Location(tmp_path))


def test_wacky_s_columns(tmp_path):
    data = b'<text id="x">\n<s>\nCaf\xe9\tNN\tx\n<\tSYM\t<\n\x93\tQ\tq\n</text>\n</s>\n'
    data += b'<text id="y">\n<s>\n<s>\tX\tx\n</s>\n<s>\n&\tCC\t&\n'
    dataset = prepared(tmp_path, "UKWAC-1.xml", data)
    assert (all_words(dataset), dataset.info()["sentences"]) == (["café", "<", '"', "<s>", "&"], 3)


@pytest.mark.parametrize("markup", ['<doc id="1" title="x">', "CURRENT URL http://a.b"])
def test_a_title_does_not_turn_markup_into_words(tmp_path, markup):
    assert all_words(prepared(tmp_path, "a.txt", f"Title\n\n{markup}\nword\n".encode())) == [
        "title",
        "word",
    ]


def test_wacky_s_plain_text(tmp_path):
    dataset = prepared(
        tmp_path,
        "ukwac_preproc",
        b"CURRENT URL http://a.b/c\nA na\xefve text . Two !\nCURRENT URL x\nb\n",
    )
    assert (all_words(dataset), dataset.info()["sentences"]) == (
        ["a", "naïve", "text", ".", "two", "!", "b"],
        3,
    )


@pytest.mark.parametrize(
    ("name", "tokens", "sentences"),
    [("pukwac_head_6col.gz", 9239, 340), ("dewac_german_3col.txt.gz", 12_946, 818)],
)
@pytest.mark.parametrize("piece_chars", [8_000_000, 5000])
def test_the_real_wacky_samples(shared, tmp_path, name, tokens, sentences, piece_chars):
    info = prepare([shared / "data/wacky" / name], tmp_path, piece_chars=piece_chars).info()
    assert (info["tokens"], info["sentences"]) == (tokens, sentences)
