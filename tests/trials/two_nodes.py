"""`make two-nodes`: the job on Ray nodes that share only a network and an S3 server."""

import json
import os
import secrets
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from unittest import mock

import psutil

import fire_dist
from fire_dist.storage.location import Location
from fire_dist.storage.run import Run
from tests.helpers import flags, separation, toy_text, wait_for
from tests.jobs.conftest import BIN, require_loopback, started

STORAGE, HEAD = "10.77.0.1", "10.77.0.2"
PATIENCE = 600

# A machine as Debian sets one up, whose name resolves to 127.0.1.1.
BOOT = """
set -e
until ip link show eth0 >/dev/null 2>&1; do sleep 0.1; done
ip address add {address}/24 dev eth0; ip link set eth0 up; ip link set lo up
ip route add default via {gateway}
hostname {name}
mount -t tmpfs disk $HOME; mount -t tmpfs memory /dev/shm
printf '127.0.0.1 localhost\\n127.0.1.1 {name}\\n' > $HOME/hosts
mount --bind $HOME/hosts /etc/hosts
echo {{}} > $HOME/ray_bootstrap_config.yaml  # keeps Ray from probing cloud metadata addresses
ray start --block --num-cpus=1 --node-ip-address={address} --object-store-memory=200000000 {role}
"""


def ip(line):
    subprocess.run(["ip", *line.split()], check=True)


@contextmanager
def node(number, folder, home, options=""):
    """With its own network, host name, processes and disk. It is killed at the block's end."""
    name, address = f"node{number}", f"10.77.0.{number}"
    role = "--head --dashboard-host=0.0.0.0" if address == HEAD else f"--address={HEAD}:6379"
    boot = BOOT.format(name=name, address=address, gateway=STORAGE, role=f"{role} {options}")
    apart = "--net", "--uts", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"
    environment = os.environ | dict.fromkeys(["HOME", "RAY_TMPDIR", "FIRE_DIST_CACHE"], home)
    log = folder / f"{name}.log"
    with started(["unshare", *apart, "bash", "-c", boot], log, env=environment) as machine:
        wait_for(
            lambda: os.readlink(f"/proc/{machine.pid}/ns/net") != os.readlink("/proc/self/ns/net")
        )
        ip(f"link add {name} master switch up type veth peer eth0 netns {machine.pid}")
        wait_for(lambda: "Ray runtime started" in log.read_text())
        yield


@contextmanager
def network(folder):
    """A switch with an S3 server on it, and no way out. Yields the bucket."""
    require_loopback()
    ip("link add switch up type bridge")
    ip(f"address add {STORAGE}/24 dev switch")
    variables = {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://{STORAGE}:9000",
        "AWS_EC2_METADATA_DISABLED": "true",
        "PATH": f"{BIN}:{os.environ['PATH']}",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_worker_niceness": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "nowhere",
    }
    server, log = [BIN / "moto_server", "-H", STORAGE, "-p", 9000], folder / "moto.log"
    with mock.patch.dict(os.environ, variables), started(server, log):
        os.environ.pop("GLOO_SOCKET_IFNAME", None)
        wait_for(lambda: "Running on" in log.read_text())
        bucket = Location("s3://bucket")
        bucket.fs.mkdir(bucket.url)
        try:
            yield bucket
        finally:  # else the next test would find a network, and skip
            ip("link delete switch")
            wait_for(lambda: not any(name.startswith("node") for name in psutil.net_if_stats()))


def test_a_run_grows_loses_a_node_and_grows_again(pairs_file, tmp_path):
    with network(tmp_path) as bucket, tempfile.TemporaryDirectory() as home, ExitStack() as up:
        for seed in range(3):
            (bucket / f"text/{seed}.txt").write(toy_text(5000, seed).encode())
        (bucket / "toy.csv").write(pairs_file.read_bytes())
        run, log = Run(bucket / "run"), tmp_path / "job.log"
        settings = {"triples": "500M", "batch": 8000, "workers": "1:2", "checkpoint_seconds": 5}
        arguments = flags(
            **settings, recipe="potential", learning_rate=0.1, pairs=bucket / "toy.csv"
        )
        job = ["python", "jobs/train_wacky.py", bucket / "text", "--out", run.folder, *arguments]
        submit = [BIN / "ray", "job", "submit", "--working-dir", ".", "--", *job]

        def workers_of_the_last_checkpoint():
            assert submitted.poll() is None
            for step in run.checkpoint_steps()[-1:]:
                return json.loads((run.checkpoint(step) / "manifest.json").read())["workers"]
            return 0

        def trains_on(workers):
            wait_for(lambda: workers_of_the_last_checkpoint() == workers, PATIENCE, every=1)
            print(f"step {run.checkpoint_steps()[-1]:,} was trained by {workers}", flush=True)

        up.enter_context(node(2, tmp_path, home))
        client = os.environ | {"RAY_ADDRESS": f"http://{HEAD}:8265"}
        submitted = up.enter_context(started(submit, log, env=client))
        trains_on(1)
        with node(3, tmp_path, home):
            trains_on(2)
        trains_on(1)
        up.enter_context(node(4, tmp_path, home))
        trains_on(2)

        assert submitted.wait(PATIENCE) == 0
        model = fire_dist.load(run.folder)
        assert separation(model.similarity) > 0.99 and separation(model.overlap) > 0.99
        assert model.sense_in("bank", "bank loan tax") != model.sense_in("bank", "bank lake mud")
        scores = json.loads((run.scores / "model.json").read())["results"]
        assert {score["task"] for score in scores} == {"pairs", "heldout"}
        assert len(run.scores.names()) > 1  # checkpoints were scored too


def test_a_gpu_without_a_driver_is_named_at_once(tmp_path):
    with network(tmp_path) as bucket, tempfile.TemporaryDirectory() as home:
        (bucket / "text.txt").write(toy_text().encode())
        job = ["python", "jobs/train_wacky.py", bucket / "text.txt", "--out", bucket / "run"]
        submit = [BIN / "ray", "job", "submit", "--working-dir", ".", "--", *job, *flags()]
        client, log = os.environ | {"RAY_ADDRESS": f"http://{HEAD}:8265"}, tmp_path / "job.log"
        with node(2, tmp_path, home, "--num-gpus=1"), started(submit, log, env=client) as submitted:
            assert submitted.wait(PATIENCE) != 0
        assert "fire-dist: a node has a GPU, which torch" in log.read_text()
        assert "a worker failed" not in log.read_text()
