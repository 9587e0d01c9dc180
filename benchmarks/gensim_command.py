"""python -m benchmarks.gensim_command FOLDER OPTIONS: gensim at its best, as a whole command.

The folder has a tokenised text and its counts, so gensim need not scan the text first. The vectors
are saved there, and the seconds of training alone are printed.
"""

import json
import sys
import time
from pathlib import Path

from gensim.models import Word2Vec

TEXT, COUNTS, VECTORS = "text.txt", "counts.json", "vectors.bin"

if __name__ == "__main__":
    folder, options = Path(sys.argv[1]), json.loads(sys.argv[2])
    counts = json.loads((folder / COUNTS).read_text())
    model = Word2Vec(**options)
    model.build_vocab_from_freq(counts)
    began = time.perf_counter()
    model.train(
        corpus_file=str(folder / TEXT), total_words=sum(counts.values()), epochs=model.epochs
    )
    print(time.perf_counter() - began)
    model.wv.save_word2vec_format(folder / VECTORS, binary=True)
