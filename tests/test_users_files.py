"""No command deletes or replaces a file that it did not write."""

import shutil
from pathlib import Path

import pytest

import fire_dist
from fire_dist import UserError
from fire_dist.executor import in_process
from fire_dist.storage import owned, stored
from fire_dist.storage.location import Location
from fire_dist.storage.lock import exclusive
from jobs.engines.local import LocalEngine
from tests.helpers import TOPICS, toy_text

# Some look like ours.
NAMES = [
    *("notes.txt", ".git/HEAD", "20260115-figure.png", "profiles-9.arrow", "rows-7.safetensors"),
    *("000009.arrow", "000000.done", ".draft.partial"),
]
QUICK = "--triples 20k --batch 500 --subsample 1 --threads 1 --checkpoint-steps 10"
COMMANDS = {
    "prepare": "prepare {a} --out {out}",
    "train": f"train {{a}} --out {{out}} {QUICK} --keep-checkpoints 2 --tasks heldout",
    "extend": f"extend {{run}} {{b}} --out {{out}} {QUICK}",
    "shift": f"shift {{a}} {{b}} --out {{out}} {QUICK} --top 1",
    "profile": "profile {dataset} --words {words} --out {out} --variant dpw",
    "compare": "compare {dataset} --out {out} --models potential --triples 5k --pairs {pairs}",
    "import": "import {vectors} --out {out}",
}


@pytest.fixture
def run_command(command, dataset, potential_run, pairs_file, tmp_path, monkeypatch):
    monkeypatch.setattr(
        LocalEngine, "execute", lambda engine, *arguments, limit=None: in_process(*arguments)
    )
    monkeypatch.setattr(LocalEngine, "execute_beside_training", lambda *arguments, stop: iter([]))
    monkeypatch.setattr("eval.watcher._pictured_words", lambda model: [])
    texts = {
        "a": toy_text(500),
        "b": toy_text(500, 1),
        "words": "bank\n",
        "vectors": "a 1 2\nb 2 1",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    paths = {name: tmp_path / name for name in (*texts, "out")}
    paths |= {"dataset": dataset.folder, "run": potential_run.folder, "pairs": pairs_file}
    return lambda typed: command(*typed.format_map(paths).split())


def plant(files):
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")
    return files


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def lost(files):
    return [file for file in files if not file.is_file() or file.read_bytes() != b"mine"]


@pytest.mark.parametrize("name", COMMANDS)
def test_files_in_every_folder_that_a_command_writes_are_found_again(
    run_command, tmp_path, monkeypatch, name
):
    """They appear in a folder as soon as the command commits anything there, or below."""
    commit, planted, out = stored.commit, set(), tmp_path / "out"

    def plant_and_commit(*arguments, **facts):
        commit(*arguments, **facts)
        folders = [out, *(path for path in out.rglob("*") if path.is_dir() and path.name != ".git")]
        planted.update(plant([folder / name for folder in folders for name in NAMES]))

    def not_refusing(folder, but=()):
        """Else a command would stop at the first folder that it expects to be new."""

    monkeypatch.setattr(stored, "commit", plant_and_commit)
    monkeypatch.setattr(stored, "require_empty", not_refusing)
    assert run_command(COMMANDS[name])[0] == 0
    (tmp_path / "words").write_text("river\n")
    run_command(COMMANDS[name] + " --word bank" * (name == "shift"))
    assert planted and lost(planted) == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_user_s_file_under_any_name_of_ours_is_never_replaced(run_command, tmp_path, name):
    out = tmp_path / "out"
    assert run_command(COMMANDS[name])[0] == 0
    written = [file for file in contents(out) if not file.name.startswith(owned.LEDGER)]
    one_of_each_folder = {(file.parent, file.name == "manifest.json"): file for file in written}
    for file in {*one_of_each_folder.values(), *(f for f in written if f.parent == out)}:
        if "models" in file.parts and file.parent.parent.name != "models":
            continue  # each of those would cost a training
        shutil.rmtree(out)
        plant([file])
        run_command(COMMANDS[name])
        assert lost([file]) == []


@pytest.mark.parametrize("name", ["model/table.safetensors", "teacher/manifest.json", "examples"])
def test_a_file_in_the_way_of_a_run_is_found_before_training(run_command, tmp_path, name):
    run_command(COMMANDS["train"])
    for folder in "model", "teacher", "examples", "checkpoints":
        shutil.rmtree(tmp_path / "out" / folder)
    planted = plant([tmp_path / "out" / name])
    status, _, error = run_command(COMMANDS["train"])
    assert (status, str(planted[0]) in error, lost(planted)) == (2, True, [])
    assert not (tmp_path / "out/checkpoints").exists()


@pytest.mark.parametrize("whole_run", [True, False])
def test_shift_leaves_another_run_s_dataset_alone(run_command, tmp_path, whole_run):
    made_by = (
        f"train {{a}} --out {{out}}/run {QUICK} --tasks="
        if whole_run
        else "prepare {a} --out {out}/run/dataset"
    )
    run_command(made_by)
    run_command("prepare {b} --out {b}-data")
    before = contents(tmp_path / "out")
    for corpora in "{a} {b}", "{dataset} {b}-data":
        assert run_command(f"shift {corpora} --out {{out}} {QUICK}")[0] == 2
        assert contents(tmp_path / "out") == before


def test_shift_keeps_its_earlier_pictures(run_command, tmp_path):
    for word in "bank", "song":
        assert run_command(f"{COMMANDS['shift']} --top 0 --word {word}")[0] == 0
    names = {file.stem.partition("-")[2] for file in (tmp_path / "out/pictures").iterdir()}
    assert names == {"bank", "song"}


def test_shift_and_compare_take_up_results_that_have_no_ledger(run_command, tmp_path):
    for name in "shift", "compare":
        run_command(COMMANDS[name])
        (tmp_path / "out" / owned.LEDGER).unlink()
        later = "shift.json", "report.html", "*-words.csv", "timelines.csv", "timelines/*"
        for pattern in later if name == "shift" else ():
            for file in (tmp_path / "out").glob(pattern):
                file.unlink()
        assert run_command(COMMANDS[name])[0] == 0
        shutil.rmtree(tmp_path / "out")


def test_extend_removes_its_training_and_nothing_else(run_command, tmp_path):
    planted = plant([tmp_path / "out/training/.git/HEAD"])
    assert run_command(COMMANDS["extend"])[0] == 0
    assert list(contents(tmp_path / "out/training")) == planted


@pytest.mark.parametrize(("name", "result"), [("shift", "changes.csv"), ("compare", "report.csv")])
def test_a_file_that_appears_while_a_command_is_stopped_stays(
    run_command, tmp_path, monkeypatch, name, result
):
    def stop(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("fire_dist.training.stages.keep_model", stop)
        assert run_command(COMMANDS[name])[0] == 130
    planted = plant([tmp_path / "out" / result])
    assert (run_command(COMMANDS[name])[0], lost(planted)) == (2, [])
    planted[0].unlink()
    assert run_command(COMMANDS[name])[0] == 0


def test_extend_checks_before_it_writes_and_can_finish_tidying_up(
    run_command, tmp_path, monkeypatch
):
    planted = plant([tmp_path / "out/training/notes.txt"])
    assert run_command(COMMANDS["extend"])[0] == 2
    assert list(contents(tmp_path / "out")) == planted
    planted[0].unlink()
    with monkeypatch.context() as patch, pytest.raises(AttributeError):
        patch.delattr("fire_dist.storage.run.Run.remove")
        run_command(COMMANDS["extend"])
    assert run_command(COMMANDS["extend"])[0] == 0
    assert not (tmp_path / "out/training").exists()
    assert run_command(COMMANDS["extend"])[0] == 2


def test_plot_replaces_no_picture(run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted = plant([tmp_path / "bank.png"])
    assert run_command("plot {run} bank")[:2] == (0, "bank-2.png\n")
    assert "already exists" in run_command("plot {run} bank --out bank.png")[2]
    assert lost(planted) == []


@pytest.mark.parametrize("name", ["table.safetensors", ".lock"])
def test_save_replaces_no_lone_file(potential, tmp_path, name):
    planted = plant([tmp_path / name])
    with pytest.raises(UserError, match="choose"):
        potential.save(tmp_path)
    assert list(contents(tmp_path)) == planted and lost(planted) == []


def test_an_interrupted_save_can_be_made_again(potential, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(AttributeError):
        patch.delattr(stored, "commit")
        potential.save(tmp_path)
    potential.save(tmp_path)
    assert fire_dist.load(tmp_path).neighbors("song", 1)[0][0] in TOPICS["music"]
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(("name", "message"), [("", "in use"), ("model", "belongs to the run")])
def test_save_heeds_a_trainer_s_lock(potential, tmp_path, name, message):
    with exclusive(Location(tmp_path)), pytest.raises(UserError, match=message):
        potential.save(tmp_path / name)
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("name", ["folder", "deeper/model.zip"])
def test_save_below_a_file_is_refused(potential, tmp_path, name):
    plant([tmp_path / "file"])
    with pytest.raises(UserError, match="file is a file"):
        potential.save(tmp_path / "file" / name)


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    planted = plant([tmp_path / "notes.txt"])
    folder = Location(tmp_path / "crafted")
    stored.commit(folder, "checkpoint", {"../notes.txt": {}, str(planted[0]): {}})
    owned.remove(folder)
    assert (lost(planted), Path(folder.url).exists()) == ([], False)
