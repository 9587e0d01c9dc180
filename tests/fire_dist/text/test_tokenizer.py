import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from nltk.tokenize import NLTKWordTokenizer

from fire_dist.text import tokenizer
from fire_dist.text.rules import Rules


@pytest.mark.parametrize(
    "sentence",
    [
        "He said, \"I cannot go\" (and didn't), so we'll wait.",
        "Mr. Smith's U.S. firm paid $3.88, or 1,000 yen: 5% more!",
        "J. R. Tolkien -- a well-known author -- wrote it... twice.",
        "“Où est l’été?” she asked; Москва & 東京 [sic].",
        "They're gonna see the dogs' \"home.\"",
    ],
)
def test_a_sentence_gets_nltk_s_tokens(sentence):
    assert tokenizer.split(sentence, Rules("nltk")) == NLTKWordTokenizer().tokenize(
        sentence.lower()
    )


@given(st.text("abntsx19'\"()[,;:!?-/%$’“é東_", min_size=1, max_size=10))
@example("(xx1,000/é's),")
@example("we/cannot,")
def test_any_chunk_inside_a_sentence_gets_nltk_s_tokens(chunk):
    text = f"one {chunk} two"
    assert tokenizer.split(text, Rules("nltk")) == NLTKWordTokenizer().tokenize(text)


def test_sentences_and_passages_end_where_they_should():
    tokens = tokenizer.tokenize('\nDr. No left. "Why?" Title\n\nend', Rules("nltk"))
    words = tokens.words.take(tokens.ids).to_pylist()
    assert [(word, end) for word, end in zip(words, tokens.ends, strict=True) if end] == [
        (".", tokenizer.SENTENCE_END),
        ("''", tokenizer.SENTENCE_END),
        ("title", tokenizer.PASSAGE_END),
    ]


def test_accents_have_one_spelling_and_controls_are_spaces():
    assert tokenizer.split("CAFE\u0301 café\x01a\x02b\x03c\ufeffd", Rules("nltk")) == [
        "café",
        "café",
        "a",
        "b",
        "c",
        "d",
    ]


def test_overlong_tokens_are_dropped_and_counted():
    tokens = tokenizer.tokenize(f"a {'x' * 101} {'y' * 100} {'x' * 101}", Rules("nltk"))
    assert (tokens.words.to_pylist(), tokens.too_long) == (["a", "y" * 100], 2)


def test_the_last_line_ends_whatever_lies_in_the_memory_after_it():
    def litter():
        for buffer in [pa.allocate_buffer(size) for size in [*range(64, 640, 64)] * 8]:
            memoryview(buffer).cast("B")[:] = b"\xff" * buffer.size  # which is no UTF-8

    for lines in range(1, 150):
        litter()
        tokens = tokenizer.tokenize("a\n" * lines, Rules("nltk"))
        assert (tokens.words.to_pylist(), tokens.ends[-1]) == (["a"], tokenizer.PASSAGE_END)
