"""Real Ray clusters on loopback. Each process that a test starts is ended by its id."""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import fsspec
import psutil
import pytest

from tests.helpers import wait_for

BIN = Path(sys.executable).parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def started(command, log, **options):
    """A process, with its output in `log`. It and its descendants end with the block."""
    with open(log, "w") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=subprocess.STDOUT, **options
        )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            family = (
                [*psutil.Process(process.pid).children(recursive=True), process]
                if process.poll() is None
                else []
            )
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()
        print(Path(log).read_text()[-4000:])


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """A local S3 server with s3://bucket. The environment leads all our processes to it."""
    port, log = free_port(), tmp_path_factory.mktemp("s3") / "moto.log"
    keys = {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
    }
    variables = keys | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with (
        mock.patch.dict(os.environ, variables),
        started([BIN / "moto_server", "-H", "127.0.0.1", "-p", port], log),
    ):
        wait_for(lambda: is_listening(port))
        storage = fsspec.filesystem("s3", use_listings_cache=False)
        storage.mkdir("bucket")
        yield storage


def require_loopback():
    if [name for name, state in psutil.net_if_stats().items() if state.isup] != ["lo"]:
        pytest.skip("Ray may call outside addresses: run under tests/isolated")


@contextmanager
def ray_head(folder, *flags, port=None, **variables):
    """Yields the head's process and the environment of a client."""
    require_loopback()
    (folder / "ray_bootstrap_config.yaml").write_text(
        "{}"
    )  # keeps Ray from probing cloud metadata addresses
    # Two clusters may be up at once, so none takes a port that is the default.
    ports = {
        name: free_port()
        for name in (
            "port",
            "dashboard-port",
            "dashboard-agent-listen-port",
            "ray-client-server-port",
        )
    }
    ports |= {"port": port or ports["port"], "min-worker-port": 0, "max-worker-port": 0}
    environment = os.environ | {
        "HOME": str(folder),
        "PATH": f"{BIN}:{os.environ['PATH']}",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "nowhere",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "disabled",
        "RAY_worker_niceness": "0",
        "RAY_DASHBOARD_STARTUP_TIMEOUT_S": "120",
        "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": "120",
        **variables,
    }
    with tempfile.TemporaryDirectory(
        prefix="ray", ignore_cleanup_errors=True
    ) as short:  # sockets need short paths
        command = [
            BIN / "ray",
            "start",
            "--head",
            "--block",
            *(f"--{name}={n}" for name, n in ports.items()),
            *flags,
        ]
        with started(command, folder / "head.log", env=environment | {"RAY_TMPDIR": short}) as head:
            wait_for(
                lambda: (
                    "Ray runtime started" in (folder / "head.log").read_text()
                    or head.poll() is not None
                )
            )
            assert head.poll() is None
            if "--include-dashboard=false" not in flags:  # its agent takes the jobs
                wait_for(lambda: is_listening(ports["dashboard-agent-listen-port"]))
            addresses = {
                "RAY_ADDRESS": f"127.0.0.1:{ports['port']}",
                "RAY_API_SERVER_ADDRESS": f"http://127.0.0.1:{ports['dashboard-port']}",
            }
            yield head, environment | addresses | {"RAY_TMPDIR": short}
