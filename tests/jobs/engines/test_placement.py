import json

import pytest

from fire_dist import UserError
from fire_dist.config.settings import Execution
from jobs.engines.nodes import autoscaler_node_types
from jobs.engines.placement import CLUSTER_FILE, NodeType, place

LAPTOP, CLOUD = [NodeType(8, 0, 1)], [NodeType(0, 0, 1), NodeType(16, 0, 20), NodeType(4, 1, 8)]


@pytest.mark.parametrize(
    ("nodes", "asked", "placed"),
    [
        (LAPTOP, {}, ("1", "cpu", 8, 1)),
        (LAPTOP, {"workers": "3"}, ("3", "cpu", 2, 1)),
        (LAPTOP, {"workers": "2:99", "sync_every": 4}, ("2:8", "cpu", 1, 4)),
        (CLOUD, {}, ("1", "cuda", 4, 1)),
        (CLOUD, {"workers": "2:16"}, ("2:8", "cuda", 4, None)),
        (CLOUD, {"workers": "4", "device": "cpu"}, ("4", "cpu", 16, None)),
    ],
)
def test_placement(nodes, asked, placed):
    execution = place(Execution(**asked), nodes)
    assert (execution.workers, execution.device, execution.threads, execution.sync_every) == placed


@pytest.mark.parametrize(
    ("nodes", "asked"),
    [(LAPTOP, {"device": "cuda"}), (LAPTOP, {"threads": 9}), (CLOUD, {"workers": "9:12"})],
)
def test_a_request_that_can_never_be_met(nodes, asked):
    with pytest.raises(UserError, match="never"):
        place(Execution(**asked), nodes)


def nodes_from(tmp_path, monkeypatch, **config):
    (tmp_path / "cluster.yaml").write_text(json.dumps(config))
    monkeypatch.setenv(CLUSTER_FILE, str(tmp_path / "cluster.yaml"))
    return autoscaler_node_types("127.0.0.1:6379")


def test_max_workers_bounds_all_node_types_together(tmp_path, monkeypatch):
    types = {
        name: {"resources": {"CPU": 8, "GPU": gpus}}
        for name, gpus in [("head", 1), ("one", 1), ("two", 2)]
    }
    types["two"]["max_workers"] = 3
    nodes = nodes_from(
        tmp_path, monkeypatch, max_workers=4, head_node_type="head", available_node_types=types
    )
    assert place(Execution(workers="1:99"), nodes).workers == f"1:{1 + 3 * 2 + 1}"


def test_on_premises_nodes_are_left_for_ray_to_find(tmp_path, monkeypatch):
    types = {"local.cluster.node": {"resources": {}, "max_workers": 3}}
    assert nodes_from(tmp_path, monkeypatch, available_node_types=types) == []


def test_where_nodes_may_join_a_range_keeps_its_upper_end():
    placed = place(Execution(workers="1:2"), [NodeType(1, 0, 1)], are_all=False)
    assert (placed.workers, placed.threads, placed.sync_every) == ("1:2", 1, None)
