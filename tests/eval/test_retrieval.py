import numpy as np

from eval import retrieval
from eval.pair_files import Pairs
from fire_dist.families.settings import Shape
from fire_dist.query.model import parts_of
from fire_dist.text.vocabulary import Vocabulary
from tests.helpers import model_of

# Royal, female, male, young.
VECTORS = {
    "<unk>": [1, 1, 0, 0],
    "man": [0, 0, 1, 0],
    "woman": [0, 1, 0, 0],
    "king": [1, 0, 1, 0],
    "queen": [1, 1, 0, 0.1],
    "boy": [0, 0, 1, 1],
    "girl": [0, 1, 0, 1],
}


def test_analogies_leave_out_the_given_words_and_count_only_known_questions():
    vocabulary = Vocabulary(list(VECTORS), range(7, 0, -1))
    shape = Shape(model="vectors", dim=4, bias=False)
    model = model_of(np.array(list(VECTORS.values())), vocabulary, shape)
    sections = {
        "family": [["Man", "King", "Woman", "Queen"], ["man", "uncle", "woman", "aunt"]],
        "gram1": [["man", "boy", "woman", "girl"], ["man", "boy", "woman", "king"]],
    }
    results = retrieval.analogies(parts_of(model), sections)
    assert [(each.dataset, round(each.score), each.covered, each.pairs) for each in results] == [
        ("google", 67, 3, 4),
        ("google-semantic", 100, 1, 2),
        ("google-syntactic", 50, 2, 2),
    ]


def test_a_paraphrase_with_no_word_in_common_is_found_only_by_the_vectors(potential):
    left = ["song drum", "boat lake", "bread soup", "cash tax"]
    right = ["piano choir", "fish shore", "cheese rice", "song drum"]
    results = retrieval.search(
        parts_of(potential), [Pairs("", left, right, np.array([5, 4, 4.5, 0]))]
    )
    scores = {each.metric: each.score for each in results}
    assert (results[0].pairs, scores["accuracy"]) == (3, 100)
    assert scores["accuracy_of_tfidf"] < 50
