import csv
import json
import re
import shutil
from types import SimpleNamespace

import numba
import pytest
from matplotlib.image import imread
from numba.core import event

from eval.compare import charts, contestants, report, stopwatch, tables
from eval.compare import contest as contest_module
from eval.compare.contest import Contest, run_contest
from eval.compare.entry import Entry, Origin, Panel, average_seeds
from eval.compare.rows import with_earlier
from eval.results import Result
from eval.suite import gather_benchmarks
from fire_dist import UserError, load
from fire_dist.executor import in_process
from fire_dist.families.settings import Settings
from fire_dist.storage.location import Location
from fire_dist.storage.run import Run
from tests.helpers import PHONE, first_scorer, random_model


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
    assert [entry.budget for entry in entries] == [1, 1, None, None, 0.5, None]
    assert not any(entry.had_other_text for entry in entries)
    assert "on this corpus, for 200,000 triples" in entries[5].notes[0]
    assert {(r.pairs, r.covered) for entry in entries for r in entry.results} == {(120, 120)}
    assert entries[5].panels[0].labels[:5] == [word for word, _ in model.neighbors("bank", 5)]
    assert {"money", "river"} <= set(entries[3].panels[0].labels)
    assert [panel.reduction for panel in entries[1].panels] == ["PCA", "spectral"]
    assert "<script" not in page
    assert "missing.vec" in page
    assert 'src="data:image/png' in page
    assert "http" not in re.sub('base64,[^"]*', "", page)
    listed = json.loads((tmp_path / "out/report.json").read_text())["models"]
    assert [each.get("budget") for each in listed[3:]] == [None, 0.5, None]
    assert model.neighbors("bank", 1)[0][0] in listed[5]["panels"][0]["labels"]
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
    assert (entry.error, entry.parameters, load(folder).info()["field"]) == (None, 24, "mlp")


def test_a_sweep_trains_each_model_over_the_settings_that_it_takes(dataset, pairs_file, tmp_path):
    benchmarks = gather_benchmarks(None, [], [Location(pairs_file)])
    sweep = ["Window=2, 3", "--fixed-mass=yes", "reduction=3"]
    models = "fire,lsi,dpw-latent"
    contest = Contest.of(dataset.folder.url, tmp_path, models, benchmarks, 50, "20k", sweep=sweep)
    entries = run_contest(contest, in_process)
    assert [entry.title for entry in entries] == [
        "fire window=2 fixed_mass=True",
        "fire window=3 fixed_mass=True",
        "lsi",
        "dpw-latent window=2 reduction=3",
        "dpw-latent window=3 reduction=3",
    ]
    fire, _, _, _, profiles = (
        load(contest.contestant(start).model_folder) for (start,) in contest.rows
    )
    assert (fire.info()["settings"]["window"], fire.table.shape[1]) == (2, 40)
    assert (profiles.settings.window, profiles.settings.reduction) == (3, 3)
    assert len(list(tmp_path.glob("models/*/training.json"))) == 5
    chart, *_ = charts.quality_against_time(entries)
    labels = [text.get_text() for text in chart.figure.axes[0].texts]
    assert labels == ["1", "2", "3", "4", "5"]
    assert "2: fire window=3 fixed_mass=True" in chart.figure.get_supxlabel()


def test_seeds_give_a_mean_and_its_range(dataset, pairs_file, tmp_path):
    benchmarks = gather_benchmarks(None, [], [Location(pairs_file)])
    choices = dataset.folder.url, tmp_path, "vectors,dpw", benchmarks, 8, "2k"
    contest = Contest.of(*choices, seed=4, seeds=2, word="bank, river")
    vectors, dpw = entries = run_contest(contest, in_process)
    alone = [run_contest(Contest.of(*choices, seed=seed), in_process)[0] for seed in (4, 5)]
    low, high = sorted(entry.results[0].score for entry in alone)
    assert low < high and vectors.results[0].score == pytest.approx((low + high) / 2)
    assert not dpw.results_by_seed

    page = report.write(contest, entries).read().decode()
    assert f"seeds: {low:.1f} to {high:.1f}" in page and "The neighbours of “river”" in page
    first = next(csv.DictReader((tmp_path / "report.csv").open()))
    assert (float(first["lowest_score"]), float(first["highest_score"])) == (low, high)
    assert first["seeds"] == "4 5" and "the mean of seeds 4 to 5" in page
    assert imread(tmp_path / "neighbors.png").shape[:2] == (2 * 342, 4 * 342)


def test_a_second_call_keeps_the_rows_of_the_first(dataset, pairs_file, tmp_path):
    def titles(models, file, parameters):
        benchmarks = gather_benchmarks(None, [], [Location(file)])
        out = tmp_path / "out"
        contest = Contest.of(dataset.folder.url, out, models, benchmarks, parameters, "2k")
        page = report.write(contest, run_contest(contest, in_process)).read().decode()
        rows = csv.DictReader((out / "report.csv").open())
        shown = re.findall('<th scope="row">([^<]*)', page)
        return list(dict.fromkeys(shown)), {(row["model"], row["dataset"]) for row in rows}

    titles("vectors", pairs_file, 8)
    assert titles("lsi", pairs_file, 8)[0] == ["vectors", "lsi"]
    shown, scored = titles("vectors", shutil.copy(pairs_file, tmp_path / "other.csv"), 8)
    assert shown == ["lsi", "vectors"]
    assert scored == {("lsi", "toy"), ("vectors", "toy"), ("vectors", "other")}
    shown, _ = titles("vectors", pairs_file, 16)
    assert shown == ["lsi", "vectors parameters=8", "vectors parameters=16"]
    rows = csv.DictReader((tmp_path / "out/report.csv").open())
    assert {row["call_parameters"] for row in rows} == {"", "8", "16"}


def test_no_later_call_loses_a_score(tmp_path):
    def call(dataset, seeds=(0,), code="new", error=None):
        results = [] if error else [Result("pairs", dataset, "strict", "spearman", 50, 9, 9)]
        origin = Origin([f"home{seed}" for seed in seeds], {}, code)
        entry = Entry("m", error, results=results, seeds=list(seeds), origin=origin)
        rows = with_earlier(Location(tmp_path), "dataset", [entry])
        return [(*row.told_apart_by.values(), *(r.dataset for r in row.results)) for row in rows]

    call("a", code="old")
    assert call("b") == [("older", "a"), ("current", "b")]
    assert call("a") == [("a", "b")]
    assert call("a", error="it failed") == [("a", "b"), ()]
    assert call("a", seeds=(0, 1)) == [("0", "a", "b"), ("0+1", "a")]


def test_a_held_out_loss_alone_is_refused(dataset, tmp_path):
    with pytest.raises(UserError, match="other --tasks"):
        Contest.of(dataset.folder.url, tmp_path, "fire", gather_benchmarks(None, ["heldout"], []))


def test_compiling_with_an_empty_cache_is_no_training_time(monkeypatch):
    """The clock is the count of the compiler's passes, and of the work's own ticks."""
    ticks = []

    class Passes(event.Listener):
        on_start = on_end = staticmethod(ticks.append)

    def work():
        assert numba.njit(lambda x: x + 1)(1) == 2
        ticks.extend(range(7))

    monkeypatch.setattr(stopwatch, "time", SimpleNamespace(process_time=lambda: len(ticks)))
    with event.install_listener("numba:run_pass", Passes()):
        assert stopwatch.seconds_of(work, ["no_such_library"]) == 7 < len(ticks)


def test_a_small_cost_is_not_zero():
    _, (*_, disk) = tables.summary([Entry("a", disk_bytes=39_000)])
    assert disk.text == "0.039"


def test_a_failure_names_its_seed():
    runs = [Entry("a", seeds=[7]), Entry("a", "it diverged", seeds=[8])]
    assert average_seeds(runs).error == "with seed 8, it diverged"


def test_rows_say_when_a_swept_setting_or_the_length_is_not_theirs(dataset, pairs_file, tmp_path):
    benchmarks = gather_benchmarks(None, [], [Location(pairs_file)])
    models, sweep = "vectors,word2vec-defaults,context-mover", ["beta2=0.5,0.9"]
    contest = Contest.of(dataset.folder.url, tmp_path, models, benchmarks, 8, "2k", sweep=sweep)
    entries = run_contest(contest, in_process)
    assert [entry.remarks for entry in entries] == [
        [],
        ["the sweep changed no score from those of vectors beta2=0.5"],
        ["its full length is its library's own, 5 epochs"],
        [],
    ]
    assert "<unk>" not in entries[-1].panels[0].labels
    report.write(contest, entries)
    rows = csv.DictReader((tmp_path / "report.csv").open())
    assert list(dict.fromkeys(row["swept_beta2"] for row in rows)) == ["0.5", "0.9", ""]


def test_a_few_profiles_have_neighbours_too(dataset, tmp_path):
    (tmp_path / "few.csv").write_text("water,river,3\nloan,money,4\nriver,loan,1\n")
    benchmarks = gather_benchmarks(None, [], [Location(tmp_path / "few.csv")])
    contest = Contest.of(dataset.folder.url, tmp_path / "out", "dpw", benchmarks, word="bank,Bank")
    ((panel,),) = (entry.panels for entry in run_contest(contest, in_process))
    assert set(panel.labels) == {"water", "river", "loan", "money"}


def test_a_chart_keeps_the_swept_values_of_a_long_title():
    swept = {"window": 3, "reduction": 2, "cutoff": "significance"}
    chart = charts.neighbor_panel(
        Entry("dpwc-latent", swept=swept), Panel("a", "", ["b"], [[0, 0]])
    )
    assert "window=3" in chart.figure.axes[0].get_title()


def test_a_stored_run_on_a_line(dataset, pairs_file, tmp_path):
    Run(tmp_path / "run").begin(dataset, Settings().to_dict())
    random_model(dataset.vocabulary.words[1:], dim=1).save(tmp_path / "model")
    (tmp_path / "model").rename(tmp_path / "run/model")
    models, benchmarks = (
        f"stored:{tmp_path}/run,stored:{tmp_path}/run/model",
        gather_benchmarks(None, [], [Location(pairs_file)]),
    )
    contest = Contest.of(dataset.folder.url, tmp_path / "out", models, benchmarks)
    whole, model = entries = run_contest(contest, in_process)
    assert whole.disk_bytes == model.disk_bytes
    page = report.write(contest, entries).read().decode()
    assert "The neighbours of" in page
    assert "run†" in page and "It learnt from other text" in page


def test_a_word_that_no_model_knows_is_said_and_other_code_draws_anew(
    dataset, run, tmp_path, caplog, monkeypatch
):
    contest = Contest.of(dataset.folder.url, tmp_path, f"stored:{run.model}", [], word="zzz")
    page = report.write(contest, run_contest(contest, in_process)).read()
    assert "lacks 'zzz'" in caplog.text and b"No model knows this word" in page

    monkeypatch.setattr(contest_module, "_panels", lambda *_: [Panel("a", "", ["new"], [[0, 0]])])
    assert not run_contest(contest, in_process)[0].panels
    monkeypatch.setattr(contest_module, "_checksum_of_the_code", lambda: "other")
    assert run_contest(contest, in_process)[0].panels


def test_one_slow_timing_does_not_move_the_query_time(model, monkeypatch):
    clock = iter([0, 2, 2, 2.001, 3, 3.001, 4, 4.001, 5, 9])
    monkeypatch.setattr(contest_module, "time", SimpleNamespace(process_time=lambda: next(clock)))
    assert contest_module._query_microseconds(first_scorer(model)) == pytest.approx(1)


def entry(name, score, seconds):
    sets = ["men", "mc-30", "en-mc-30", *(f"set{number}" for number in range(30))]
    metrics = [("paper", "spearman"), ("strict", "pearson_raw")]
    results = [
        Result("words", dataset, *metric, score, 30, 30, score - 3, score + 3)
        for dataset in sets
        for metric in metrics
    ]
    return Entry(name, training_seconds=seconds, results=results)


ENTRIES = [entry("a", 60, 9), entry("b", 58, 5), entry("stored:" + "/long/path" * 9, 50, 7)]


def test_the_best_is_marked_and_those_within_its_interval():
    header, *rows = tables.summary(ENTRIES)
    columns = {title.text: [row[i].standing for row in rows] for i, title in enumerate(header)}
    assert (columns["MEN"], columns["training s"]) == (["best", "level", ""], ["", "best", ""])
    assert [row[0].text for row in tables.details(ENTRIES, "paper")].count("MC-30") == 1


def test_on_a_phone_a_headline_leads_to_its_row_below_the_header(dataset, tmp_path, browser):
    contest = Contest.of(dataset.folder.url, tmp_path, "fire", [])
    page = browser.new_page(**PHONE)
    page.goto(f"file://{report.write(contest, ENTRIES)}")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.get_by_alt_text("MEN against training time").is_visible()
    scores, costs = (page.locator("thead").nth(i).locator("th").all_inner_texts() for i in (0, 1))
    terms = page.locator("dt").all_inner_texts()
    assert terms == [*scores[1:], *costs[1:], "spearman", "pearson_raw"]
    assert page.locator(".table").nth(1).evaluate("each => each.scrollWidth == each.clientWidth")

    page.get_by_role("link", name="MC-30").click()
    assert page.locator(":target").inner_text() == "MC-30\nwords, pearson_raw"
    frame = page.locator(".table").last
    target = page.locator(":target").bounding_box()
    header = frame.locator("thead th").last.bounding_box()
    assert -1 < header["y"] < header["y"] + header["height"] <= target["y"] < 600
    frame.evaluate("frame => frame.scrollTo(0, 500)")
    assert frame.locator("thead th").first.bounding_box()["y"] == pytest.approx(
        frame.bounding_box()["y"], abs=1
    )


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"models": "fire,word2vek"}, "did you mean 'word2vec'"),
        ({"models": "stored"}, "stored:PATH"),
        ({"models": "fire", "sweep": ["widow=3"]}, "did you mean 'window'"),
        ({"models": "fire", "sweep": ["window"]}, "such as window=3,5,7"),
        ({"models": "fire", "sweep": ["window=3,wide"]}, "window must be a whole number"),
        ({"models": "fire", "sweep": ["seed=1,2"]}, "use --seeds"),
        ({"models": "lsi,dpw", "sweep": ["reduction=2"]}, "none of the --models takes"),
        ({"models": "fire", "sweep": ["window=1,2,3"], "seeds": 10**9}, "over 1000 trainings"),
        ({"models": "fire", "sweep": ["window 3,5"]}, "such as window=3,5,7"),
        ({"models": "fire", "sweep": ["min-count=1,5"]}, "use prepare --min-count"),
        ({"models": "vectors", "sweep": ["margin=1,2"]}, "none of the --models takes"),
        ({"models": "fire", "sweep": ["atoms=9,16"]}, "none of the --models takes"),
        ({"models": "fire,dpw", "sweep": ["window=25"]}, "for dpw: window must be"),
        ({"models": "glove", "sweep": ["triples=1k", "epochs=1"]}, "not both"),
        ({"models": "potential", "sweep": ["fixed_mass=yes"]}, "for potential"),
        ({"models": "vectors", "sweep": ["dim=4", "parameters=8,16"]}, "only one of them"),
        ({"models": "fire", "budget": ["0.5"]}, "not 0.5"),
        ({"models": "siamese"}, "--tune-on"),
        ({"models": "fire", "budget": ["glove=0.5"]}, "--budget"),
        ({"models": "fire", "budget": ["fire=much"]}, "--budget"),
    ],
)
def test_mistakes_are_refused_before_training(dataset, tmp_path, choices, message):
    with pytest.raises(UserError, match=message):
        Contest.of(dataset.folder.url, tmp_path, benchmarks=[], **choices)
