"""fastText's skip-gram, by its makers' own library."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from eval.baselines.training import Training
from fire_dist.errors import require
from fire_dist.query.model import Model
from fire_dist.storage.subword_files import Subwords
from fire_dist.text.ngrams import Ngrams

_NO_LABELS = " "  # no word begins so, whereas a corpus may have fastText's own __label__


def train(training: Training, has_defaults: bool = False) -> Model:
    """Train with fastText's defaults, or with our window, negatives and subsampling.

    Its Python interface takes no seed, so ours only orders the text. Its epochs are whole.
    """
    library, settings = require("fasttext", "fasttext"), training.settings
    ours = {"ws": settings.window, "neg": settings.negatives, "t": settings.subsample}
    with TemporaryDirectory() as scratch:
        text = Path(scratch, "corpus.txt")
        with text.open("w", encoding="utf-8") as out:
            passages = training.passages(min(training.epochs, 1))
            out.writelines(" ".join(passage) + "\n" for passage in passages)
        model = library.train_unsupervised(
            str(text),
            dim=training.dimensions,
            epoch=max(round(training.epochs), 1),
            minCount=1,
            label=_NO_LABELS,
            thread=1,
            verbose=0,
            **({} if has_defaults else ours),
        )
    vectors = np.array(
        [model.get_word_vector(word) for word in training.dataset.vocabulary.words[1:]]
    )
    ngrams = Ngrams(model.minn, model.maxn, model.bucket)
    table = np.asarray(model.f.getInputMatrix())[-model.bucket :]  # a view: it may be gigabytes
    return training.model(vectors, Subwords.of_all_buckets(ngrams, table))
