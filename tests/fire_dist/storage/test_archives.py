import shutil
import zipfile

import pytest

import fire_dist
from fire_dist.errors import DamagedError, UserError
from tests.helpers import assert_same, flip_a_byte


def test_a_model_with_senses_comes_back_whole_from_one_file(potential, tmp_path):
    potential.save(tmp_path / "Mine.ZIP", examples=True)
    assert [file.is_file() for file in tmp_path.iterdir()] == [True]
    loaded = fire_dist.load(tmp_path / "Mine.ZIP")
    assert_same(loaded, potential)
    assert loaded.senses("bank") == potential.senses("bank")
    assert loaded.info() == potential.info() | {"dataset": None}


def test_in_a_bucket_too(model):
    model.save("memory://archives/mine.zip")
    assert_same(fire_dist.load("memory://archives/mine.zip"), model)


def test_commands_write_and_read_it(command, run, tmp_path):
    assert command("export", run.folder, "--format", "zip", "--out", tmp_path / "m.zip")[0] == 0
    for name, *arguments in ["neighbors", "bank"], ["senses", "bank"]:
        assert command(name, tmp_path / "m.zip", *arguments) == command(name, run.model, *arguments)
    assert (
        "end in .zip" in command("export", run.folder, "--format=zip", "--out", tmp_path / "m")[2]
    )


@pytest.mark.parametrize("whole_run", [False, True])
def test_a_folder_that_the_user_zipped(run, model, tmp_path, whole_run):
    folder = run.folder if whole_run else run.model
    shutil.make_archive(tmp_path / "m", "zip", folder.parent.url, folder.name)
    assert_same(fire_dist.load(tmp_path / "m.zip"), model)


def test_a_folder_with_such_a_name_is_still_a_folder(model, tmp_path):
    (tmp_path / "m.zip").mkdir()
    model.save(tmp_path / "m.zip")
    assert (tmp_path / "m.zip/manifest.json").exists()
    assert_same(fire_dist.load(tmp_path / "m.zip"), model)


def test_nothing_is_overwritten_and_the_messages_name_no_flag(model, tmp_path):
    (tmp_path / "m.zip").write_text("mine")
    for path in tmp_path / "m.zip", tmp_path:
        with pytest.raises(UserError, match="already") as raised:
            model.save(path)
        assert "--" not in str(raised.value)
    assert (tmp_path / "m.zip").read_text() == "mine"


def test_damage_is_named(model, tmp_path):
    file = tmp_path / "m.zip"
    model.save(file)
    flip_a_byte(file)
    with pytest.raises(DamagedError):
        fire_dist.load(file)
    file.write_bytes(file.read_bytes()[:-50])
    with pytest.raises(DamagedError, match="cannot be read as a zip file"):
        fire_dist.load(file)


def test_any_altered_byte_of_the_archive_s_own_records_is_harmless_or_named(model, tmp_path):
    model.save(tmp_path / "m.zip")
    data = (tmp_path / "m.zip").read_bytes()
    refused = 0
    for at in *range(50), *range(len(data) - 280, len(data)):
        (tmp_path / "m.zip").write_bytes(data[:at] + bytes([data[at] ^ 0x8C]) + data[at + 1 :])
        try:
            assert_same(fire_dist.load(tmp_path / "m.zip"), model)
        except UserError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"text.txt": "a"}, "holds no model"),
        ({"a/manifest.json": "", "b/manifest.json": ""}, "holds both a and b"),
        ({"manifest.json": " " * 10_000_000}, "unpacks to over"),
    ],
)
def test_other_archives_are_refused(tmp_path, members, message):
    with zipfile.ZipFile(tmp_path / "m.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    with pytest.raises(UserError, match=message):
        fire_dist.load(tmp_path / "m.zip")
