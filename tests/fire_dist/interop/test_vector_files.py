import gzip
import pickle

import numpy as np
import pytest

import fire_dist
from fire_dist import UserError
from fire_dist.interop.vector_files import read_vectors

TEXT = "River 1 0\nriver 9 9\n. . . 1 1\ncafé\u00a0noir 3 4\nbank 0 2\n".encode()
ROWS = {"River": [1, 0], "river": [9, 9], ". . .": [1, 1], "café\u00a0noir": [3, 4], "bank": [0, 2]}


def read(tmp_path, name, data, within=None):
    (tmp_path / name).write_bytes(data)
    model = read_vectors(str(tmp_path / name), within)
    return dict(zip(model.words[1:], model.table[1:].tolist(), strict=True))


def binary(*rows):
    lines = [word + b" " + np.array(vector, "<f4").tobytes() + b"\n" for word, vector in rows]
    return b"%d 2\n" % len(rows) + b"".join(lines)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("glove.txt", TEXT),
        ("fasttext.vec.gz", gzip.compress(b"5 2\n" + TEXT.replace(b"\n", b" \n"))),
        ("notepad.txt", b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n\r\n")),
        ("notepad.vec", b"\xef\xbb\xbf5 2\r\n" + TEXT),
        ("tabs.tsv", TEXT.replace(b"River 1 0", b"River\t1\t0").replace(b"bank ", b"bank\t")),
        ("empty-words.vec", b"7 2\n 1 2\n\t 3 4\n" + TEXT),
        ("text.bin", b"5 2\n" + TEXT),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_text_files_as_people_save_them(tmp_path, name, data):
    assert read(tmp_path, name, data) == ROWS


def test_a_binary_file_under_any_name(tmp_path):
    data = binary((b"a", [1, 0]), (b"a", [9, 9]), (b"b", [0, 2]))
    assert read(tmp_path, "v.w2v", data) == {"a": [1, 0], "b": [0, 2]}


def test_text_and_binary_are_told_apart_by_the_first_row(tmp_path):
    assert read(tmp_path, "v", b"2 2\na 1 2\n\x1b 3 4\n") == {"a": [1, 2], "\x1b": [3, 4]}
    for vector in [0.1, 0.2], np.frombuffer(b"1\n\x80?1 2?", "<f4"):
        assert read(tmp_path, "v", binary((b"a", vector))) == {"a": pytest.approx(list(vector))}


def test_a_lowered_count_keeps_the_first_words(tmp_path, caplog):
    assert read(tmp_path, "v.vec", b"1 2\n" + TEXT) == {"River": [1, 0]}
    assert "the others are left out" in caplog.text


def test_a_corpus_keeps_its_own_words_in_its_own_order(tmp_path, dataset):
    assert list(read(tmp_path, "v.txt", TEXT, dataset.vocabulary).items()) == [
        ("bank", [0, 2]),
        ("river", [9, 9]),
    ]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("v.txt", b"", "no vectors"),
        ("v.txt", b"not a file of\nvectors\n", "not a word2vec"),
        ("v.txt", b"My word vectors\n" + TEXT, "line 1 is not"),
        ("v.csv", b"a,1,2\nb,3,4\n", "line 1 is not .* between spaces or tabs"),
        ("v.txt", b"a 1 2\n\nb 3\n", "line 3 is not a UTF-8 word and 2 numbers"),
        ("v.txt", b"a 1 2\nb 3 4 5\n", "line 2"),
        ("v.txt", "a 1 2\ncafé 3 4\n".encode("cp1252"), "line 2 is not a UTF-8"),
        ("v.txt", "a 1 2\n".encode("utf-16"), "line 1 is not a UTF-8"),
        ("v.vec", b"2 2\na 1,5 2,5\nb 3 4\n", "line 2 is not"),
        ("v.txt", b"a 1 2\nb nan 4\n", "'b' is not finite"),
        ("v.bin", binary((b"a", [1, 0]), (b"b", [0, 2]))[:-5], "end of input"),
        ("v.gz", gzip.compress(TEXT)[:-9], "ended before"),
        ("v.zip", b"PK", "unpack it"),
        ("v.vec", b"2 2\na 1.5 2.5 3.5\nb 0.1 0.2 0.3\nc 0 0 0\n", "more than the 2 numbers"),
        ("v.bin", binary((b"new york", [1, 0])), "has a space"),
        ("v.kv", pickle.dumps({"a": 1}), "is a pickle.*save_word2vec_format"),
        ("v.bin", (793712314).to_bytes(4, "little") + b"\x0c\0\0\0\1", "not a word2vec"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_names_its_cause(tmp_path, name, data, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read(tmp_path, name, data)


@pytest.mark.parametrize("count", [2, 4, 400_000])
@pytest.mark.parametrize("is_binary", [False, True])
def test_a_wrong_count_is_a_warning(tmp_path, caplog, count, is_binary):
    rows = [(b"a", [1, 0]), (b"b", [0, 2]), (b"c", [3, 3])]
    body = binary(*rows).partition(b"\n")[2] if is_binary else b"a 1 0\nb 0 2\nc 3 3\n"
    assert list(read(tmp_path, "v", b"%d 2\n" % count + body)) == ["a", "b", "c"]
    assert f"counts {count:,} words, but 3 follow" in caplog.text


@pytest.mark.parametrize("word", ["река", "caña", "東京"])
def test_a_word_cut_inside_a_letter_stays_apart_from_its_stem(tmp_path, word):
    stem, cut = word[:-1].encode(), (word[:-1] + max(word)).encode()[:-1]
    expected = {word[:-1] + "\ufffd": [1, 0], word[:-1]: [0, 2]}
    assert read(tmp_path, "text", cut + b" 1 0\n" + stem + b" 0 2\n") == expected
    assert read(tmp_path, "binary", binary((cut, [1, 0]), (stem, [0, 2]))) == expected


def test_cased_words_stay_apart_and_any_case_finds_one(tmp_path):
    (tmp_path / "v").write_text("Bill 1 0\nbill 0 1\ninvoice 0.1 1\nHillary 1 0.1\nNew_York 1 -1")
    read_vectors(str(tmp_path / "v")).save(tmp_path / "model")
    model = fire_dist.load(tmp_path / "model")
    nearest = [model.neighbors(word, 1)[0][0] for word in ("Bill", "bill", "BILL", "hillary")]
    assert nearest == ["Hillary", "invoice", "Hillary", "Bill"]
    assert model.sentence("Bill pays the bill").words == ["Bill", "bill"]
    assert model["new york"].words == ["New_York"]


@pytest.mark.parametrize("order", [sorted, list])
def test_without_counts_all_words_are_searched(tmp_path, order, monkeypatch):
    monkeypatch.setattr("fire_dist.text.vocabulary._MOST_COMMON", 10)
    lines = ["ant 1 0", *(f"m{i} 0 1" for i in range(30)), "zebra 1 0.1"]
    (tmp_path / "v").write_text("\n".join(order(lines)))
    model = read_vectors(str(tmp_path / "v"))
    assert model.neighbors("ant", 1)[0][0] == "zebra"
    is_even = model.sentence("ant zebra").weights == pytest.approx([0.5, 0.5])
    assert is_even == (order is sorted)


def test_with_a_header_a_key_may_hold_spaces_and_digits(tmp_path):
    data = "3 2\nle café 66 1 0\n2 4 0 2\nweb 2.0 3 3\n".encode()
    assert read(tmp_path, "v.vec", data) == {"le café 66": [1, 0], "2 4": [0, 2], "web 2.0": [3, 3]}


def test_fasttext_s_binary_file_gives_its_words_vectors(tmp_path):
    from gensim.models.fasttext import FastText, save_facebook_model

    theirs = FastText([["owl", "owls", "mice"]] * 9, vector_size=4, bucket=50, workers=1)
    save_facebook_model(theirs, str(tmp_path / "v.bin"))
    model = read_vectors(str(tmp_path / "v.bin"))
    assert model.words[1:] == theirs.wv.index_to_key
    np.testing.assert_allclose(model.table[1:], theirs.wv.vectors, rtol=1e-5)
