import csv
import json
import shutil

import pytest

from eval.compare import contestants, report
from eval.compare.contest import Contest, run_contest
from eval.suite import gather_benchmarks
from fire_dist import UserError, load
from fire_dist.executor import in_process
from fire_dist.families.settings import Settings
from fire_dist.storage.location import Location
from fire_dist.storage.run import Run
from tests.helpers import random_model


def test_one_report_for_all_and_a_failure_loses_nothing(
    dataset, pairs_file, run, model, tmp_path, monkeypatch
):
    hostile = shutil.copy(pairs_file, tmp_path / "=<script>x.csv")
    models = f"fire, Word2Vec,vectors:{tmp_path}/missing.vec,dpw,word2gm,stored:{run.model}"
    benchmarks = gather_benchmarks(None, ["heldout"], [Location(hostile)])
    contest = Contest.of(
        dataset.folder.url, tmp_path / "out", models, benchmarks, 24, "100k", ["word2gm=0.5"]
    )
    entries = run_contest(contest, in_process)
    page = report.write(contest, entries).read().decode()

    assert [bool(entry.error) for entry in entries] == [False, False, True, False, False, False]
    assert [entries[i].parameters for i in (0, 1, 4, 5)] == [22, 24, 24, 50]
    assert {(r.pairs, r.covered) for entry in entries for r in entry.results} == {(120, 120)}
    assert [word for word, _ in entries[5].neighbors[:5]] == [
        word for word, _ in model.neighbors("bank", 5)
    ]
    assert {"money", "river"} <= set(dict(entries[3].neighbors))
    assert "<script" not in page
    assert "missing.vec" in page
    assert 'src="data:image/png' in page
    assert "http" not in page.replace(page.partition("base64,")[2].partition('"')[0], "")
    assert json.loads((tmp_path / "out/report.json").read_text())["models"][4]["budget"] == 0.5
    assert next(csv.DictReader((tmp_path / "out/report.csv").open()))["dataset"] == "'=<script>x"

    monkeypatch.setattr(contestants.OwnFamily, "train", None)  # a second call trains nothing
    assert [entry.results for entry in run_contest(contest, in_process)] == [
        entry.results for entry in entries
    ]


def test_every_form_of_a_model_can_enter(dataset, pairs_file, tmp_path):
    benchmarks = gather_benchmarks(None, [], [Location(pairs_file)])
    contest = Contest.of(dataset.folder.url, tmp_path, "fire-mlp", benchmarks, 24, "2k")
    (entry,) = run_contest(contest, in_process)
    (folder,) = tmp_path.glob("models/fire-mlp-*/model")
    assert (entry.error, entry.parameters, load(folder).shape.field) == (None, 24, "mlp")


def test_a_stored_run_on_a_line(dataset, pairs_file, tmp_path):
    Run(tmp_path / "run").begin(dataset, Settings().to_dict())
    random_model(dataset.vocabulary.words[1:], dim=1).save(tmp_path / "run/model")
    models, benchmarks = (
        f"stored:{tmp_path}/run,stored:{tmp_path}/run/model",
        gather_benchmarks(None, [], [Location(pairs_file)]),
    )
    contest = Contest.of(dataset.folder.url, tmp_path / "out", models, benchmarks)
    whole, model = entries = run_contest(contest, in_process)
    assert whole.disk_bytes == model.disk_bytes
    assert b"The neighbours of" in report.write(contest, entries).read()


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"models": "fire,word2vek"}, "did you mean 'word2vec'"),
        ({"models": "stored"}, "stored:PATH"),
        ({"models": "siamese"}, "--tune-on"),
        ({"models": "fire", "budget": ["glove=0.5"]}, "--budget"),
        ({"models": "fire", "budget": ["fire=much"]}, "--budget"),
    ],
)
def test_mistakes_are_refused_before_training(dataset, tmp_path, choices, message):
    with pytest.raises(UserError, match=message):
        Contest.of(dataset.folder.url, tmp_path, benchmarks=[], **choices)
