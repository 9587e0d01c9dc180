"""What `extend --free` costs the old words, and how well a hidden word is placed."""

from collections.abc import Callable
from contextlib import suppress
from itertools import compress

import numpy as np

import fire_dist
from benchmarks.measuring import Target, table
from benchmarks.race import men_of
from benchmarks.sections import Inputs
from fire_dist.arrays import unit
from fire_dist.errors import UserError
from fire_dist.induction.uses import Uses
from fire_dist.interop.vector_files import model_of_vectors
from fire_dist.loading import load_table_model
from fire_dist.query.blend import Blend
from fire_dist.query.model import Model
from fire_dist.storage import model_folder
from fire_dist.storage.dataset import Text
from fire_dist.storage.run import Run
from fire_dist.subwords import fitting
from fire_dist.text.tokenizer import SENTENCE_END
from fire_dist.text.vocabulary import Vocabulary
from fire_dist.training.blocks import Blocks
from fire_dist.training.refining import refined
from jobs.extend import extend

_HOLDOUT = 0.05
_HIDDEN_WORDS, _SENTENCES, _NEAREST = 300, 10, 10
_COMMONEST, _RAREST = 500, 20_000  # of the hidden words, by rank: no new word is more frequent
_SMALL_TEXT_TOKENS = 50_000


def _sentences(text: Text, words: list[str]) -> dict[str, list[str]]:
    """Choose words to hide, and return random sentences of the text for each."""
    uses, random = Uses.sample(text, len(words), seed=1), np.random.default_rng(1)
    often = np.flatnonzero(np.diff(uses.starts) >= _SENTENCES)
    candidates = [row for row in often if _COMMONEST < row < _RAREST and words[row].isalpha()]
    by_word = {}
    for row in random.choice(candidates, _HIDDEN_WORDS, replace=False):
        places = random.choice(uses[row], _SENTENCES, replace=False)
        by_word[words[row]] = uses.sentences_at(places, words, reach=100).to_pylist()
    return by_word


def _small_text(text: Text, words: list[str]) -> str:
    tokens, ends = text
    stream = zip(tokens[:_SMALL_TEXT_TOKENS], ends, strict=False)
    return "".join(words[row] + ("\n" if end else " ") for row, end in stream if row)


def _plain_sum(model: Model, word: str, sentences: list[str]) -> Blend:
    """Return the control: the SIF-weighted sum of the sentences' other words."""
    whole = model.sentence(" ".join(sentences))
    is_other = np.array(whole.words) != word
    terms = tuple(term._replace(text=None) for term in compress(whole.terms, is_other))
    return Blend(terms, whole.weights[is_other], model=model)


def _share_found(model: Model, guesses: dict[str, Blend]) -> float:
    def is_found(word: str) -> bool:
        return word in dict(model.most_similar(guesses[word], topn=_NEAREST))

    return 100 * float(np.mean([is_found(word) for word in guesses]))


class Hidden:
    """A run's vectors without some words, which so add nothing to the subwords."""

    def __init__(self, run: Run, words: list[str]) -> None:
        teacher = model_folder.read_path(run.teacher)
        plain, whole = refined(teacher, with_subwords=False).vectors, teacher.vocabulary
        assert plain
        kept = np.setdiff1d(np.arange(len(whole)), whole.rows(words))
        rest = Vocabulary([whole.words[row] for row in kept], whole.counts[kept], whole.rules)
        fit = fitting.fit(plain.values[kept], rest)
        assert fit
        self.model = model_of_vectors(fit.vectors[1:], rest, fit.subwords)
        self.without_subwords = model_of_vectors(fit.vectors[1:], rest)
        self.words, self.true = words, unit(plain.values[whole.rows(words)])

    def cosine(self, place: Callable[[str], np.ndarray]) -> str:
        """Return the mean cosine of the words' trained vectors with those that `place` gives."""
        cosines = np.zeros(len(self.words))
        for index, word in enumerate(self.words):
            with suppress(UserError):
                cosines[index] = self.true[index] @ place(word)
        return f"{cosines.mean():.2f}"

    def inferred(self, model: Model, sentences: dict[str, list[str]], count: int) -> str:
        return self.cosine(lambda word: model.vector(model.infer(word, sentences[word][:count])))


def _spelling_and_sentences(run: Run, sentences: dict[str, list[str]]) -> None:
    hidden = Hidden(run, list(sentences))
    rows = [["None", "", hidden.cosine(hidden.model.vector)]]
    for count in 1, 3, _SENTENCES:
        models = hidden.without_subwords, hidden.model
        rows.append([str(count), *(hidden.inferred(model, sentences, count) for model in models)])
    table(["Held-out sentences", "Cosine with the trained vector", "With spelling"], rows)


def extend_and_infer(inputs: Inputs) -> None:
    dataset, blocks = inputs.dataset, Blocks(inputs.dataset, _HOLDOUT)
    words, held_out = dataset.vocabulary.words, blocks.read(blocks.held_out, SENTENCE_END)
    sentences = {
        "the whole corpus": _sentences(dataset.read(0, dataset.tokens, SENTENCE_END), words),
        "held-out text": _sentences(held_out, words),
    }
    text_file = inputs.scratch / "small-text.txt"
    text_file.write_text(_small_text(held_out, words), "utf-8")
    extending, inferring = [], []
    for recipe in "potential", "vectors", "planar":
        run, extended = inputs.scratch / f"{recipe}-run", inputs.scratch / f"{recipe}-extended"
        model = fire_dist.train(dataset, run, recipe, holdout=_HOLDOUT)
        extend(str(run), [str(text_file)], str(extended), freeze=False, given={})
        before, after = men_of(inputs, model), men_of(inputs, load_table_model(extended))
        extending.append([f"`{recipe}`", f"{before:.1f}", f"{after:.1f}"])
        what = f"MEN lost by `extend --free`: `{recipe}`"
        inputs.targets.append(Target(what, before - after, at_most=1))
        for source, by_word in sentences.items():
            inferred = _share_found(model, {w: model.infer(w, by_word[w]) for w in by_word})
            summed = _share_found(model, {w: _plain_sum(model, w, by_word[w]) for w in by_word})
            inferring.append([f"`{recipe}`", source, f"{inferred:.0f}%", f"{summed:.0f}%"])
            what = f"Hidden words that `infer` finds, in percent: `{recipe}`, {source}"
            inputs.targets.append(Target(what, inferred, at_least=50))
    _spelling_and_sentences(Run(inputs.scratch / "potential-run"), sentences["held-out text"])
    table(["Recipe", "MEN", "After `extend --free`"], extending)
    table(["Recipe", "Sentences from", "Found by `infer`", "By the plain sum"], inferring)
