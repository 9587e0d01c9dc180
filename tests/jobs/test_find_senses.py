"""The stage that finds senses, and the commands that correct them."""

import json
import shutil
import sys
from itertools import cycle
from pathlib import Path

import pytest

import fire_dist
from fire_dist import UserError
from fire_dist.executor import in_process
from fire_dist.induction import sampling, stage
from fire_dist.induction.settings import SenseSettings
from fire_dist.query.model import parts_of
from fire_dist.storage.lock import exclusive
from fire_dist.storage.run import Run
from fire_dist.training import senses
from fire_dist.training.loop import train
from tests.helpers import POTENTIAL, QUICK, make_job, toy_text

STORED = Path(__file__).parents[1] / "stored"
SENTENCES = ["boat bank lake mud", "loan bank cash tax", "song bank drum tune"]


def table(run):
    return parts_of(fire_dist.load(run)).contents.senses.senses


def labels(model):
    return [fire_dist.load(model).sense_in("bank", each).label for each in SENTENCES]


def test_a_number_has_one_sense_whatever_its_contexts(banks):
    model = fire_dist.load(banks)
    assert {word: n for word in model if (n := model.count_senses(word)) > 1} == {"bank": 3}


def test_it_runs_again_for_some_words_and_trains_nothing(command, banks, tmp_path):
    first, before = table(banks), fire_dist.load(banks)
    (tmp_path / "words.csv").write_text("Word\r\nBank\r\n\r\n")
    arguments = "--words", tmp_path / "words.csv", "--word", "river", "--granularity=0.5", "--json"
    assert json.loads(command("find-senses", banks, *arguments)[1]) == {"words": 2, "several": 1}
    after = fire_dist.load(banks)
    assert after.info()["sense_settings_by_word"]["river"] == {"granularity": 0.5}
    assert (after.table == before.table).all() and after.senses("song") == before.senses("song")
    assert command("find-senses", banks)[0] == 0
    assert table(banks) == first
    assert not (banks / "sense-work").exists()


def test_it_resumes_and_leaves_the_old_senses_until_it_is_done(banks, monkeypatch):
    first, tasks = table(banks), []
    monkeypatch.setattr(stage, "_USES_A_GROUP", 5000)

    def executor(work, items, kind):
        for item in items:
            tasks.append(item[0].name)
            if len(tasks) == 4:
                raise KeyboardInterrupt
            yield from in_process(work, [item], kind)

    with pytest.raises(KeyboardInterrupt):
        senses.find_senses(Run(banks), executor, always_in_tasks=True)
    assert table(banks) == first
    senses.find_senses(Run(banks), executor, always_in_tasks=True)
    assert len(tasks) == len(set(tasks)) + 1 > 5
    assert table(banks) == first


def test_train_ends_with_it_also_after_an_interruption(command, dataset, potential, tmp_path):
    train(make_job(dataset, tmp_path, **POTENTIAL))
    assert "not been found yet" in command("senses", tmp_path, "bank")[2]
    assert command("train", dataset.folder, "--out", tmp_path, "--tasks=")[0] == 0
    assert fire_dist.load(tmp_path).senses("bank") == potential.senses("bank")


def test_an_older_run_gets_new_senses_and_can_then_be_corrected(tmp_path):
    run = shutil.copytree(STORED / "v6/run", tmp_path / "run")
    with pytest.raises(UserError, match="find-senses"):
        fire_dist.load(run).name_sense("bank#1", "first")
    fire_dist.find_senses(run).name_sense("bank#1", "first")
    (first, *_) = fire_dist.load(run).senses("bank")
    assert (first.label, len(first.examples)) == ("first", 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("find-senses {run}/model", "no finished run"),
        ("find-senses {run}/none", "no finished run"),
        ("find-senses {run} --word bnak", "did you mean 'bank'"),
        ("find-senses {run} --granularity 0", "from 0.25 to 8"),
        ("find-senses {run} --encoder some/name", "needs a list"),
        ("correct {run} merge bank#1", "does not take 1"),
        ("correct {run}/model drop bank#1", "--out"),
        ("correct {run} drop bank#1 --out {run}/model", "already holds"),
        ("eval {run} --tasks wsi", "--uses"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(command, banks, arguments, message):
    before = {file: file.read_bytes() for file in banks.rglob("*.*") if file.name != ".lock"}
    status, _, error = command(*arguments.format(run=banks).split())
    assert status == 2 and message in error
    assert before == {
        file: file.read_bytes() for file in banks.rglob("*.*") if file.name != ".lock"
    }


def test_a_run_that_is_held_keeps_its_senses(command, banks):
    with exclusive(Run(banks).folder):
        assert (
            command("find-senses", banks)[0] == command("correct", banks, "drop", "bank#1")[0] == 2
        )


def test_the_command_corrects_a_run_or_a_copy(command, banks, tmp_path):
    for correction in "merge bank#1 bank#2", "split bank#1", "drop bank#3", "undo bank":
        assert command("correct", banks, *correction.split())[0] == 0
    assert "[my name]" in command("correct", banks, "name", "bank#3", "my name")[1]
    command("correct", banks / "model", "drop", "bank#my name", "--out", tmp_path / "new.zip")
    counts = [fire_dist.load(each).count_senses("bank") for each in (banks, tmp_path / "new.zip")]
    assert counts == [3, 2]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.csv",
            "word,label,text\nbank,wet,boat bank lake\nbank,dry,loan bank\nbank,dry,bank song\n"
            "word,label,text\nbank,,",
        ),
        (
            "a.csv",
            "\ufeffMy labels;;\r\n\r\nSentence;Word;Sense\r\nboat bank lake;Bank;wet\r\n;;\r\n"
            "loan bank;bank;dry \r\nbank song;BANK;Dry\r\nmud bank;bank;\r\n",
        ),
        (
            "a.tsv",
            "word\tlabel\tbefore\tuse\tafter\nbank.n\twet\tboat\tbanks\tlake\n"
            'bank.n\tdry\t"loan\tbank\t\nbank.n\tdry\t\tbank\tsong\nbank.n\t-\ta\tbank\tb\n',
        ),
        (
            "a.jsonl",
            '{"word": "bank", "label": "wet", "left": "boat ", "right": " lake", "sense": "x"}\n'
            '{"word": "bank", "label": "dry", "text": "loan bank song", "start": 5, "end": 9}\n',
        ),
    ],
)
def test_a_table_teaches_in_any_layout(command, banks, tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert command("correct", banks, "teach", tmp_path / name)[0] == 0
    assert labels(banks) == ["wet", "dry", "dry"]


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_concordance_teaches_its_own_senses(command, banks, tmp_path, ending):
    file, shares = (
        tmp_path / f"uses.{ending}",
        [s.weight for s in fire_dist.load(banks).senses("bank")],
    )
    command("uses", banks, "bank", "--sample=30", "--out", file)
    _, out, _ = command("correct", banks, "teach", file, "--json")
    assert [each["weight"] for each in json.loads(out)["senses"]] == pytest.approx(shares, abs=0.02)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,text\nbank,a bank\n", "no row has a label"),
        ("label,text\nwet,boat bank\n", "row 1 names no word"),
        (
            "word,sense,sense_label,text\nbank,bank#1,a,bank mud\nbank,bank#2,a,bank tax\n",
            "one column",
        ),
        ("word,label,words\nbank,a,boat bank\n", "no table of uses"),
        ("word,label,text\nbank,a,boat bank\nriver,a,a boat\n", "'a boat' lacks it"),
        ("word,label,text\nbank,a,boat bank\nrivr,a,a rivr\n", "did you mean"),
    ],
)
def test_a_faulty_table_teaches_no_word(command, banks, tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    assert message in command("correct", banks, "teach", tmp_path / "a.csv")[2]
    assert not (banks / "edits.json").exists()


def test_numbers_and_ids_serve_as_labels(banks):
    taught = fire_dist.load(banks).teach("bank", {0: SENTENCES[:2], "Bank#2": SENTENCES[2:]})
    assert [sense.label for sense in taught] == ["sense 0", "sense 2"]


def test_a_function_word_has_one_sense_unless_it_is_named(tmp_path):
    """`of` is known by its neighbours' order alone: it follows `piece` or `out`, in any topic."""
    endings = cycle([" piece of my.", " out of those."])
    lines = [line.replace(".", next(endings)) for line in toy_text().splitlines()]
    lines += [f"rare{number}" for number in range(1000)]  # as in a real language
    assert fire_dist.train(lines, tmp_path, min_count=1, **QUICK).count_senses("bank") == 2
    assert fire_dist.find_senses(tmp_path, granularity=8).count_senses("of") == 1
    assert fire_dist.find_senses(tmp_path, "of", granularity=8).count_senses("of") > 1


def test_an_encoder_s_senses_need_no_encoder_afterwards(banks, bert, monkeypatch, tmp_path):
    monkeypatch.setattr(sampling, "MOST_USES", 300)
    first = table(banks)
    senses.find_senses(Run(banks), in_process, SenseSettings(encoder=bert), ["bank"])
    assert table(banks) != first
    fire_dist.load(banks).save(tmp_path / "saved")
    assert str(Path(bert).parent) not in (tmp_path / "saved/manifest.json").read_text()
    for name in "transformers", "torch", "fire_dist.encoder":
        monkeypatch.setitem(sys.modules, name, None)
    assert len(set(fire_dist.load(tmp_path / "saved").tag("bank", SENTENCES).argmax(1))) == 3


def test_a_table_s_words_are_the_model_s(command, tmp_path):
    """`Bank` is a band, and another word than `bank`."""
    text = toy_text().replace("drum", "Bank").replace("soup", "Bank")
    fire_dist.train(text.splitlines(), tmp_path / "run", keep_case=True, **QUICK)
    rows = "bank,é,bank mud,1\nbank,b,bank tax,1\nBank,c,Bank song,1\nBank,d,Bank rice,1\n"
    (tmp_path / "a.csv").write_text(f"word,label,text,left\n{rows}", "cp1252")
    teach = "correct", tmp_path / "run", "teach", tmp_path / "a.csv", "--encoding=cp1252", "--json"
    for word, expected in ([], "ébcd"), (["Bank"], "cd"):
        taught = json.loads(command(*teach, *word)[1])["senses"]
        assert {sense["label"] for sense in taught} == set(expected)
    assert "no labelled use of 'song'" in command(*teach, "song")[2]
