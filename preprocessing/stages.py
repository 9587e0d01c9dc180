"""From groups of files to a committed dataset, stage by stage. Tasks that are done are skipped."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import pyarrow as pa

from fire_dist.errors import CorpusError, UserError
from fire_dist.executor import Executor
from fire_dist.storage import arrow_files, owned, stored
from fire_dist.storage.arrow_files import VOCABULARY
from fire_dist.storage.dataset import shard_name, source_names
from fire_dist.text import lemmas, segmenting, vocabulary
from fire_dist.text.documents import common_types
from fire_dist.text.rules import NLTK_VERSION, Kind, Rules
from fire_dist.text.vocabulary import Vocabulary
from preprocessing import collocations
from preprocessing.spans import Position, Span
from preprocessing.survey import Survey
from preprocessing.tasks import BUCKETS, PHRASES, SINGLE_WORDS, WORK, Group, Marker, Tasks

log = logging.getLogger(f"fire_dist.{__name__}")

_COUNTS_A_MERGE = 1_000_000  # (piece, word) counts that one merge task reads

Pieces = dict[str, Marker]  # by name


def _bucket_ranges(pieces: Pieces) -> list[range]:
    counts = sum(piece["words"] for piece in pieces.values())
    parts = min(BUCKETS, max(math.ceil(counts / _COUNTS_A_MERGE), 1))
    edges = [part * BUCKETS // parts for part in range(parts + 1)]
    return [range(start, stop) for start, stop in pairwise(edges)]


def _empty(survey: Survey) -> CorpusError:
    reasons = [f"; {each['file']} is {each['reason']}" for each in survey.passed_over[:3]]
    return CorpusError(f"the corpus is empty: it holds no words{''.join(reasons)}")


def _positions(groups: list[Group], cuts: Iterable[Marker]) -> dict[str, Position]:
    """Return where each piece's task began in its file. Only a span begins further on."""
    positions: dict[str, Position] = {}
    reached = Position()
    for (first, *_), cut in zip(groups, cuts, strict=True):
        begun = reached if isinstance(first, Span) and first.start else Position()
        positions |= dict.fromkeys(cut["pieces"], begun)
        reached = begun.then(Position(*cut["end"]))
    return positions


@dataclass(frozen=True)
class Stages:
    tasks: Tasks
    executor: Executor
    keep_words: Sequence[str]  # get a row however rare they are
    listed_phrases: list[str]  # as they were typed
    may_overwrite: bool  # whether a manifest has shown that the folder's files are of this input
    has_given_rules: bool  # a model's or an earlier dataset's, which the text cannot change

    def _run_rest(self, work: Callable[[Any], Marker], items: Sequence[Any]) -> dict[str, Marker]:
        """Run the tasks that have no marker yet, and return all markers by the tasks' names."""
        tasks, label = self.tasks, work.__name__
        present = set((tasks.out / WORK).names())
        rest = {item[0]: item for item in items if tasks.marker(item[0]).name not in present}
        if done := len(items) - len(rest):
            log.info("%s: %d of %d tasks are already done", label, done, len(items))
        fresh = dict(zip(rest, self.executor(work, list(rest.values()), label), strict=True))
        return {name: fresh.get(name) or tasks.finished(name) for name, *_ in items}

    def _merge(self, pieces: Pieces) -> tuple[Vocabulary, int]:
        """Return the vocabulary, and the number of distinct words that are too rare for it."""
        keep = pa.array(self.keep_words, pa.string())
        tokens = sum(piece["tokens"] for piece in pieces.values())
        min_count = self.tasks.settings.min_count_for(tokens)
        merge = partial(self.tasks.merge, pieces=list(pieces), keep=keep, min_count=min_count)
        frequent, rare_words = [], 0
        for words, rare in self.executor(merge, _bucket_ranges(pieces), "merge"):
            frequent.append(words)
            rare_words += rare
            if sum(map(len, frequent)) > vocabulary.MAX_WORDS:
                raise CorpusError(
                    f"the vocabulary exceeds {vocabulary.MAX_WORDS:,} words: raise --min-count"
                )
        counts = pa.concat_tables(frequent)
        if not len(counts):
            raise CorpusError(
                f"no word occurs {min_count} times in {tokens:,} tokens: lower --min-count, "
                "or add text"
            )
        rare_tokens = tokens - int(counts["count"].to_numpy().sum())
        return Vocabulary.from_counts(counts, rare_tokens), rare_words

    def _collocations(self, pieces: Pieces) -> list[str]:
        words, _ = self._merge(pieces)
        self.tasks.file(SINGLE_WORDS).write(arrow_files.vocabulary_bytes(words))
        pairs = self._run_rest(self.tasks.pair, [(f"{name}-pairs", name) for name in pieces])
        score = partial(self.tasks.score, pieces=list(pairs))
        strong = list(self.executor(score, _bucket_ranges(pairs), "score"))
        return collocations.phrases_of(strong, words.words, words.counts)

    def _joined(self, pieces: Pieces, phrases: list[str]) -> Pieces:
        self.tasks.save(PHRASES, pa.record_batch({"phrase": pa.array(phrases, pa.string())}))
        return self._run_rest(self.tasks.join, [(f"{name}-joined", name) for name in pieces])

    def _rules(self, survey: Survey, kinds: set[str]) -> Rules:
        """Return the rules for queries. Tokens that came in columns are taken as Treebank's."""
        is_split_at_spaces = kinds == {"whitespace"} and not survey.has_treebank_tokens
        return replace(self.tasks.rules, kind="whitespace" if is_split_at_spaces else "nltk")

    def _for_scripts(self, survey: Survey) -> "Stages":
        """Return the stages with a tokeniser that segments, if the text needs that."""
        rules = self.tasks.rules
        if rules.segmented or not segmenting.is_needed(survey.scripts, rules.language):
            return self
        if self.has_given_rules:
            log.warning("the text has no spaces between its words, and this tokeniser adds none")
            return self
        if rules.version <= NLTK_VERSION:
            raise CorpusError(
                "NLTK's tokens need spaces between words, which this text lacks: pass --tokenizer "
                "standard"
            )
        segmenting.require_segmenter()
        return replace(self, tasks=replace(self.tasks, rules=replace(rules, segmented=True)))

    def _put_vocabulary(self, words: Vocabulary, shards: int) -> stored.Receipt:
        """Write it, and claim the dataset's other files."""
        out, content = self.tasks.out, arrow_files.vocabulary_bytes(words)
        names = [stored.MANIFEST, VOCABULARY, *map(shard_name, range(shards))]
        if self.tasks.settings.source:
            names += [name for index in range(shards) for name in source_names(index)]
        if not self.may_overwrite and (out / VOCABULARY).exists():
            if (out / VOCABULARY).read() != content:
                raise UserError(
                    f"{out} holds a dataset of other text or other settings, whose manifest is "
                    "damaged: restore that from a copy, or use a new --out"
                )
            owned.record(out, [VOCABULARY] if VOCABULARY in owned.listed(out) else names)
        owned.claim(out, names)
        return stored.put(out / VOCABULARY, content)

    def run(self, groups: list[Group], listing: Survey, **facts: Any) -> None:
        """Run all stages. `listing` has the skipped files, and `facts` go into the manifest."""
        to_cut = [(f"{index:06d}", group) for index, group in enumerate(groups)]
        cuts = list(self._run_rest(self.tasks.cut, to_cut).values())
        survey = Survey.joined([vars(listing), *(cut["survey"] for cut in cuts)])
        survey.warn(self.tasks.settings)
        kinds = {name: kind for cut in cuts for name, kind in cut["pieces"].items()}
        facts["columns"] = common_types(cut["columns"] for cut in cuts)
        self._for_scripts(survey)._from_pieces(kinds, _positions(groups, cuts), survey, facts)

    def _from_pieces(
        self,
        kinds: dict[str, Kind],
        positions: dict[str, Position],
        survey: Survey,
        facts: dict[str, Any],
    ) -> None:
        tasks, settings = self.tasks, self.tasks.settings
        counted = self._run_rest(tasks.count, list(kinds.items()))
        if not (pieces := {name: piece for name, piece in counted.items() if piece["tokens"]}):
            raise _empty(survey)
        rules = self._rules(survey, {kinds[name] for name in pieces})

        if rules.phrases:
            found = self._collocations(pieces) if settings.phrases else []
            listed = collocations.as_tokens(self.listed_phrases, rules)
            pieces = self._joined(pieces, [*found, *listed, *self.keep_words])
            facts |= {"collocations": len(found)} if settings.phrases else {}

        words, rare_words = self._merge(pieces)
        if rules.lemmas and not self.has_given_rules:
            lemmas.require_language_of(words.words[1:], words.counts[1:], rules.language)
        receipts = {VOCABULARY: self._put_vocabulary(words, len(pieces))}
        to_encode = [
            (f"{name}-shard", name, index, positions[piece["piece"]])
            for index, (name, piece) in enumerate(pieces.items())
        ]
        for written in self._run_rest(tasks.encode, to_encode).values():
            receipts |= written
        of_tokens = [VOCABULARY, *map(shard_name, range(len(pieces)))]

        survey.dropped["overlong tokens"] = sum(piece["too_long"] for piece in counted.values())
        survey.dropped["rare words"] = rare_words
        survey.dropped["rare tokens"] = int(words.counts[0])
        stored.commit(
            tasks.out,
            "dataset",
            receipts,
            tokens=int(words.counts.sum()),
            sentences=sum(piece["sentences"] for piece in pieces.values()),
            vocab_size=len(words),
            min_count=settings.min_count_for(int(words.counts.sum())),
            dropped={reason: count for reason, count in survey.dropped.items() if count},
            formats=survey.formats,
            tokenizer=rules.to_dict(),
            shard_tokens=[piece["tokens"] for piece in pieces.values()],
            shard_characters=[piece["characters"] for piece in pieces.values() if settings.source],
            fingerprint=stored.digest({name: receipts[name] for name in of_tokens}),
            **survey.report(),
            **facts,
        )
