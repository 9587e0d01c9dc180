import subprocess
import sys
from pathlib import Path

import requests
import yaml

import fire_dist
from fire_dist.storage.run import Run
from jobs.engines import nodes
from tests.helpers import QUICK, separation, wait_for
from tests.jobs.conftest import BIN, ray_head

FAKE = "ray.autoscaler._private.fake_multi_node.node_provider"


def test_the_cluster_file_passes_ray_s_validator():
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(yaml.safe_load(Path("ray_cluster.yaml").read_text()))
    validate_config(config)
    head = config["available_node_types"].pop(config["head_node_type"])
    assert head["resources"] == {"CPU": 0}
    assert [
        (node["min_workers"], node["node_config"]["InstanceMarketOptions"]["MarketType"])
        for node in config["available_node_types"].values()
    ] == [(0, "spot")] * 2
    assert "--dashboard-host=127.0.0.1" in " ".join(config["head_start_ray_commands"])
    assert nodes.read_cluster_file("ray_cluster.yaml") == [
        nodes.NodeType(*node) for node in [(0, 0, 1), (16, 0, 16), (8, 1, 8)]
    ]
    assert "ray-wheels" not in str(config)  # Ray's defaults install a nightly build


def test_a_bare_job_grows_the_cluster_from_zero_and_the_nodes_go_away(corpus, tmp_path):
    from ray.autoscaler._private.fake_multi_node.node_provider import FAKE_HEAD_NODE_ID

    provider = {
        "type": "external",
        "module": f"{FAKE}.FakeMultiNodeProvider",
        "use_node_id_as_ip": True,
    }
    config = {
        "cluster_name": "fake",
        "max_workers": 3,
        "idle_timeout_minutes": 0.2,
        "provider": provider | {"disable_node_updaters": True, "disable_launch_config_check": True},
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
            "cpu": {
                "resources": {"CPU": 1, "object_store_memory": 200_000_000},
                "node_config": {},
                "min_workers": 0,
                "max_workers": 2,
            },
            "gpu": {
                "resources": {"CPU": 1, "GPU": 1, "object_store_memory": 200_000_000},
                "labels": {"fire-dist/role": "training"},
                "node_config": {},
                "min_workers": 0,
                "max_workers": 1,
            },
        },
    }
    steps = (
        "initialization",
        "setup",
        "head_setup",
        "worker_setup",
        "head_start_ray",
        "worker_start_ray",
    )
    config |= {f"{step}_commands": [] for step in steps}
    config |= {
        "auth": {},
        "docker": {},
        "file_mounts": {},
        "cluster_synced_files": [],
        "upscaling_speed": 1.0,
    }
    (tmp_path / "cluster.yaml").write_text(yaml.safe_dump(config))
    settings = QUICK | {"recipe": "planar", "tasks": "heldout", "workers": "1:2", "sync_every": 8}
    settings |= {"device": "cpu"}
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(settings))
    variables = {
        "RAY_FAKE_CLUSTER": "1",
        "RAY_enable_autoscaler_v2": "1",
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "RAY_CLOUD_INSTANCE_ID": FAKE_HEAD_NODE_ID,
        "port": 6379,  # where the fake nodes look for their head
        "FIRE_DIST_CORPUS": str(corpus),
        "FIRE_DIST_OUT": str(tmp_path / "run"),
        "FIRE_DIST_SETTINGS": str(tmp_path / "job.yaml"),
    }
    with ray_head(
        tmp_path, "--num-cpus=0", f"--autoscaling-config={tmp_path}/cluster.yaml", **variables
    ) as (
        _,
        environment,
    ):

        def states():
            answer = requests.get(
                f"{environment['RAY_API_SERVER_ADDRESS']}/api/v0/nodes", timeout=30
            ).json()
            return [
                (node["state"], "GPU" in node["resources_total"])
                for node in answer["data"]["result"]["result"]
                if not node["is_head_node"]
            ]

        assert states() == []
        submit = [sys.executable, BIN / "ray", "job", "submit", "jobs/train_wacky.py"]

        def submitted():
            """On a busy machine, the dashboard answers before the head's job agent is up."""
            result = subprocess.run(
                submit, env=environment, capture_output=True, text=True, timeout=400
            )
            return "No available agent" not in result.stderr and result

        result = wait_for(submitted)
        assert result.returncode == 0, result.stdout + result.stderr
        assert "training from step 0" in result.stdout
        assert separation(fire_dist.load(tmp_path / "run").similarity) > 0.99
        wait_for(lambda: {state for state, _ in states()} == {"DEAD"})
        assert not any(has_gpu for _, has_gpu in states())  # though more tasks waited than fit
        assert Run(tmp_path / "run").scores.names()
