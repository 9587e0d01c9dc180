"""Training on this machine's cores, beside a yardstick, plain torch and gensim."""

from collections.abc import Iterator
from dataclasses import replace

from gensim.models import Word2Vec

from benchmarks import training
from benchmarks.generated import WACKY_WORDS, make_dataset
from benchmarks.measuring import seconds
from benchmarks.sections import Inputs
from benchmarks.training import Rate, recipe, whole_loop
from eval.baselines.training import Training
from fire_dist.families.settings import Settings
from fire_dist.kernels.cpu.threads import use_threads
from fire_dist.storage.dataset import Dataset
from fire_dist.training.plan import make_plan
from jobs.engines.machine import local_cores

_GENERATED_TOKENS = 40_000_000


def _gensim_rate(dataset: Dataset, settings: Settings) -> float:
    """Pairs a second of one epoch of skip-gram on all cores, from text that is in memory."""
    passages = list(Training(dataset, settings, epochs=1, dimensions=50).passages())
    model = Word2Vec(
        vector_size=50,
        sg=1,
        negative=1,
        window=settings.window,
        sample=settings.subsample,
        min_count=1,
        workers=local_cores(),
    )
    model.build_vocab(passages)
    plan = make_plan(dataset, replace(settings, window_kind="shrunk"))
    pairs = plan.triples_a_token * dataset.tokens
    return pairs / seconds(lambda: model.train(passages, total_examples=len(passages), epochs=1))


def _others(inputs: Inputs, settings: Settings, yardstick: list[float]) -> Iterator[Rate]:
    dataset = inputs.dataset
    if yardstick:
        yield "yardstick: gradient only, one core", max(yardstick)
    yield "eager reference", training.reference_rate(dataset, settings, "cpu")
    yield "gensim skip-gram, 50 dimensions (pairs)", _gensim_rate(dataset, settings)
    larger = make_dataset(
        inputs.scratch / "tenfold", _GENERATED_TOKENS, 10 * len(dataset.vocabulary)
    )
    yield (
        "whole loop, ten times the vocabulary",
        whole_loop(larger, recipe("text8", 400), "cpu").rate,
    )
    wacky = make_dataset(inputs.scratch / "wacky-sized", _GENERATED_TOKENS, WACKY_WORDS)
    yield "whole loop, `wacky` shape", whole_loop(wacky, recipe("wacky", 300), "cpu").rate


def rates(inputs: Inputs) -> None:
    """The yardstick runs for a second only, so it is tried three times, and its best counts."""

    def try_yardstick() -> list[float]:
        return training.yardstick_rates(inputs.yardsticks, "fire_cpu.py")[:1]

    use_threads(local_cores())
    settings = recipe("text8", 2000)
    yardstick = try_yardstick() + try_yardstick()
    ours = whole_loop(inputs.dataset, settings, "cpu", warm=True)
    yardstick += try_yardstick()
    training.print_rates(ours, _others(inputs, settings, yardstick))
    training.print_phases(ours, len(inputs.dataset.vocabulary), "cpu")
