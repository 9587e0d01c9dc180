"""What `extend --free` costs the old words, and how well `infer` places a hidden word."""

import numpy as np

import fire_dist
from benchmarks.measuring import Target, table
from benchmarks.race import men_of
from benchmarks.sections import Inputs
from fire_dist.induction.uses import Uses
from fire_dist.loading import load_table_model
from fire_dist.query.blend import Blend
from fire_dist.query.model import Model
from fire_dist.text.tokenizer import SENTENCE_END
from fire_dist.training.blocks import Blocks
from jobs.extend import extend

_HOLDOUT = 0.05
_HIDDEN_WORDS, _SENTENCES, _NEAREST = 300, 10, 10
_COMMONEST = 500  # are never hidden: no new word is so frequent
_SMALL_TEXT_TOKENS = 50_000


def _held_out_sentences(inputs: Inputs) -> tuple[dict[str, list[str]], str]:
    """Sentences that training never saw: some for each word to hide, and a small text."""
    words, blocks = inputs.dataset.vocabulary.words, Blocks(inputs.dataset, _HOLDOUT)
    tokens, ends = text = blocks.read(blocks.held_out, SENTENCE_END)
    uses, random = Uses.sample(text, text, len(words), seed=0), np.random.default_rng(0)
    often = np.flatnonzero(np.diff(uses.starts) >= _SENTENCES)
    candidates = [row for row in often if row > _COMMONEST and words[row].isalpha()]
    by_word = {}
    for row in random.choice(candidates, _HIDDEN_WORDS, replace=False):
        places = random.choice(uses[row], _SENTENCES, replace=False)
        by_word[words[row]] = uses.examples(places, words, reach=100).to_pylist()
    stream = zip(tokens[:_SMALL_TEXT_TOKENS], ends, strict=False)
    return by_word, "".join(words[row] + ("\n" if end else " ") for row, end in stream if row)


def _plain_sum(model: Model, word: str, sentences: list[str]) -> Blend:
    """The control: the sentences' other words, with their SIF weights."""
    whole = model.sentence(" ".join(sentences))
    is_other = whole.rows != model.vocabulary.row(word)
    return Blend(model, whole.rows[is_other], whole.weights[is_other])


def _share_found(model: Model, guesses: dict[str, Blend]) -> float:
    def is_found(word: str) -> bool:
        return word in dict(model.most_similar(guesses[word], topn=_NEAREST))

    return 100 * float(np.mean([is_found(word) for word in guesses]))


def extend_and_infer(inputs: Inputs) -> None:
    by_word, small_text = _held_out_sentences(inputs)
    text_file = inputs.scratch / "small-text.txt"
    text_file.write_text(small_text, "utf-8")
    rows = []
    for recipe in "potential", "vectors", "default":
        run, extended = inputs.scratch / f"{recipe}-run", inputs.scratch / f"{recipe}-extended"
        model = fire_dist.train(inputs.dataset, run, recipe, holdout=_HOLDOUT)
        extend(str(run), [str(text_file)], str(extended), freeze=False, given={})
        before, after = men_of(inputs, model), men_of(inputs, load_table_model(extended))
        inferred = _share_found(model, {w: model.infer(w, by_word[w]) for w in by_word})
        summed = _share_found(model, {w: _plain_sum(model, w, by_word[w]) for w in by_word})
        rows.append([f"`{recipe}`", *(f"{each:.1f}" for each in (before, after, inferred, summed))])
        inputs.targets += [
            Target(f"MEN lost by `extend --free`: `{recipe}`", before - after, at_most=1),
            Target(f"Hidden words that `infer` finds, in percent: `{recipe}`", inferred, 50),
        ]
    header = ["Recipe", "MEN", "After `extend --free`", "Found by `infer`", "By the plain sum"]
    table(header, rows)
