import pickle
from pathlib import Path

from jobs import cluster


def test_a_task_returns_a_storage_error_so_that_it_stays_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster.display, "start_log", lambda handler: None)
    error, _ = pickle.loads(pickle.dumps(cluster._run_task(Path.read_text, tmp_path / "gone", background=False)))
    assert isinstance(error, OSError)
    assert str(error) == f"[Errno 2] No such file or directory: '{tmp_path}/gone'"
