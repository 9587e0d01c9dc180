import ast
import inspect
import os
import pkgutil
import textwrap
import threading
from types import SimpleNamespace

import psutil
import ray
from ray._private.node import Node
from ray.train.torch import TorchConfig

from fire_dist.config.settings import Execution
from fire_dist.training import on_ray as training
from jobs.engines import nodes
from jobs.engines import on_ray as engine
from jobs.engines.ray_connection import API_SERVER_START


def test_the_private_method_that_we_patch_still_starts_ray_s_api_server():
    method = pkgutil.resolve_name(API_SERVER_START)
    assert "services.start_api_server(" in inspect.getsource(method)
    head = ast.parse(textwrap.dedent(inspect.getsource(Node.start_head_processes)))
    calls = [ast.unparse(node.func) for node in ast.walk(head) if isinstance(node, ast.Call)]
    assert f"self.{method.__name__}" in calls


def test_gloo_gets_the_interface_of_the_node_s_address(monkeypatch):
    addresses = {"lo": "127.0.0.1", "ens5": "10.0.0.7", "docker0": "172.17.0.1"}
    interfaces = {name: [SimpleNamespace(address=each)] for name, each in addresses.items()}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: interfaces)
    monkeypatch.setattr(ray.util, "get_node_ip_address", lambda: "10.0.0.7")
    monkeypatch.setattr(os, "environ", {})
    workers = SimpleNamespace(execute=lambda call: call())
    monkeypatch.setattr(TorchConfig().backend_cls, "on_start", lambda *arguments: None)
    training._Config().backend_cls().on_start(workers, training._Config(backend="gloo"))
    assert os.environ == {"GLOO_SOCKET_IFNAME": "ens5"}


def test_tasks_wait_for_a_node_that_is_not_kept_for_training(monkeypatch):
    gpu_node = {"Alive": True, "Resources": {"CPU": 8}, "Labels": {"fire-dist/role": "training"}}
    monkeypatch.setattr(ray, "put", lambda work: work)
    monkeypatch.setattr(ray, "nodes", lambda: [gpu_node])
    asked = {}
    monkeypatch.setattr(ray, "remote", lambda call: SimpleNamespace(options=asked.update))
    pool = engine._RayPool(b"", False, nodes.read_cluster_file("ray_cluster.yaml"), print)
    assert pool.capacity == 16 * 16
    assert asked["label_selector"] == {"fire-dist/role": "!training"}
    assert "none is up" in pool.awaited()


def test_gpu_nodes_that_no_autoscaler_starts_take_tasks_too(monkeypatch):
    joined = [{"Alive": True, "Resources": each} for each in ({"CPU": 2}, {"CPU": 64, "GPU": 1})]
    monkeypatch.setattr(ray, "put", lambda work: work)
    monkeypatch.setattr(ray, "nodes", lambda: joined)
    monkeypatch.setattr(engine.RayEngine, "_of_the_autoscaler", lambda self: [])
    assert engine.RayEngine("auto").pool(b"", False).capacity >= 66


def test_what_workers_wait_for_is_said_again_and_again(monkeypatch, caplog):
    attempt = training._Attempt.__new__(training._Attempt)
    done = iter([False, False, True])
    attempt._fitting = SimpleNamespace(done=lambda: next(done), exception=lambda: None)
    attempt._execution = Execution(workers="2:8", threads=4, device="cuda")
    attempt._has_arrived, attempt._mistake = False, None
    monkeypatch.setattr(attempt, "_read_messages", lambda stop: None)
    monkeypatch.setattr(training, "_REMINDER_SECONDS", 0)
    monkeypatch.setattr(ray, "available_resources", lambda: {"CPU": 3})
    attempt.follow(threading.Event())
    assert caplog.text.count("for 2 workers with 4 CPUs and a GPU each, and 3 CPUs") == 3
