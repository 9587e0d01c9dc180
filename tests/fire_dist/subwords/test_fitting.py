import numpy as np
import pytest
from gensim.models.fasttext import ft_ngram_hashes
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import random_array

from fire_dist.arrays import unit
from fire_dist.kernels.cpu.backfit import backfit
from fire_dist.storage.model_folder import Contents
from fire_dist.subwords.fitting import fit, refit
from fire_dist.subwords.guessing import Guesser
from fire_dist.text.ngrams import Ngrams
from fire_dist.text.vocabulary import Vocabulary
from fire_dist.training.refining import refined

LETTERS = list("abcdefghijklmnopqrstuvwxyz")
SIGNS = [chr(0x4E00 + number) for number in range(200)]


def vocabulary_of(words, count=5):
    return Vocabulary(["<unk>", *words], [0] + [count] * len(words))


def families(letters=LETTERS, stem=5, ending=2, noise=1.0):
    """Words that share their stem's vector, with those true vectors and noisy ones."""
    random = np.random.default_rng(0)
    stems = ["".join(random.choice(letters, stem)) for _ in range(100)]
    by_word = {
        each + "".join(random.choice(letters, ending)): index
        for index, each in enumerate(stems)
        for _ in range(8)
    }
    true = random.normal(size=(100, 24))[[0, *by_word.values()]].astype(np.float32)
    return list(by_word), true, true + noise * random.normal(size=true.shape).astype(np.float32)


def mean_cosine(a, b):
    return (unit(a) * unit(b)).sum(1).mean()


@given(st.lists(st.text(max_size=9), max_size=5), st.sampled_from([(3, 6), (1, 3), (2, 2)]))
def test_ngrams_are_hashed_as_fasttext_does(words, lengths):
    buckets, starts = Ngrams(*lengths, 1009).of(words)
    found = [sorted(buckets[starts[i] : starts[i + 1]]) for i in range(len(words))]
    assert found == [sorted(ft_ngram_hashes(word, *lengths, 1009)) for word in words]


def test_backfitting_reaches_the_ridge_solution():
    random = np.random.default_rng(0)
    inputs = random_array((40, 12), density=0.3, format="csc", dtype=np.float32, rng=random)
    targets, weights, penalties = (random.random(n, np.float32) for n in ((40, 3), 40, 12))
    solution, residuals = np.zeros((12, 3), np.float32), targets.copy()
    columns = inputs.indptr.astype(np.int64), inputs.indices, inputs.data
    for _ in range(100):
        backfit(*columns, weights, penalties, solution, residuals)
    weighted = inputs.toarray().T * weights
    exact = np.linalg.solve(weighted @ inputs.toarray() + np.diag(penalties), weighted @ targets)
    np.testing.assert_allclose(solution, exact, atol=1e-4)


@pytest.mark.parametrize("shape", [{}, {"letters": SIGNS, "stem": 1, "ending": 1}])
def test_a_rare_word_gains_from_its_relatives_and_a_new_one_is_guessed(shape):
    words, true, noisy = families(**shape)
    vocabulary = vocabulary_of(words)
    subwords, vectors = fit(noisy, vocabulary)
    assert mean_cosine(vectors, true) > mean_cosine(noisy, true) + 0.05
    np.testing.assert_allclose(*(np.linalg.norm(v, axis=1) for v in (vectors, noisy)), rtol=1e-4)
    new = [word[:-1] + words[-1][0] for word in words[:200]]
    guesses = Guesser(subwords, vocabulary, vectors).of(new)
    assert mean_cosine(guesses[guesses.any(1)], true[1:201][guesses.any(1)]) > 0.5


def test_a_new_fit_forgets_no_ngram():
    words, _, noisy = families()
    first = fit(noisy, vocabulary_of(words)).subwords
    second = refit(first, noisy[:601], vocabulary_of(words[:600]))
    assert np.array_equal(second.buckets, first.buckets)
    assert 0.1 < (second.values == first.values).all(1).mean() < 0.4


def test_ids_among_words_stay_as_they_are_and_are_not_guessed():
    words, _, noisy = families()
    words[:100] = [f"sku{number}" for number in range(100)]
    subwords, vectors = fit(noisy, vocabulary_of(words))
    assert np.array_equal(vectors[:101], noisy[:101])
    assert not Guesser(subwords, vocabulary_of(words), vectors).of(["sku123", "?!"]).any()


@pytest.mark.parametrize("letters", ["abcdef", "0123456789"])
def test_a_corpus_of_ids_gets_no_subwords(letters):
    random = np.random.default_rng(0)
    words = list({"sku" + "".join(random.choice(list(letters), 6)): 0 for _ in range(2000)})
    vectors = random.normal(size=(len(words) + 1, 24)).astype(np.float32)
    assert fit(vectors, vocabulary_of(words)) is None


def test_a_refined_teacher_trains_on_with_the_logits_that_it_had():
    random = np.random.default_rng(0)
    rows = (random.normal(size=(50, 9)) * np.arange(1, 10) / 9 + 1).astype(np.float32)
    vectors = refined(Contents(rows, vocabulary_of(LETTERS * 2), {}), False).vectors

    def logits(rows):
        return rows[:, :-1] @ rows[:, :-1].T + rows[:, -1:] + rows[:, -1]

    np.testing.assert_allclose(logits(vectors.teacher[1:]), logits(rows[1:]), atol=1e-3)
    np.testing.assert_allclose(np.linalg.norm(vectors.values, axis=1), 1, rtol=1e-5)
    assert vectors.values.var(0).max() < 0.9 * unit(rows[:, :-1] - 1).var(0).max()
