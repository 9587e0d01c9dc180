"""The nodes that a Ray cluster's autoscaler can start."""

import os
from typing import Any

import psutil
import yaml

from fire_dist.errors import UserError
from fire_dist.storage.location import Location
from fire_dist.storage.text_files import read_text
from jobs.engines.placement import CLUSTER_FILE, NodeType

_MAX_BYTES = 10_000_000
_RAY_DEFAULT_MAX_WORKERS = 2


def _port(address: str) -> str:
    return address.rpartition(":")[2]


def _autoscaler_file(gcs_address: str) -> str | None:
    """Find the autoscaler's file in its command line, since Ray tells no client of it."""
    for process in psutil.process_iter(["cmdline", "cwd"]):
        arguments = [argument.partition("=") for argument in process.info["cmdline"] or ()]
        flags = {name: value for name, _, value in arguments}
        is_ours = _port(flags.get("--gcs-address", "")) == _port(gcs_address)
        if is_ours and "--autoscaling-config" in flags:
            file = os.path.expanduser(flags["--autoscaling-config"])
            return os.path.join(process.info["cwd"] or "", file)
    return None


def _node_type(config: dict[str, Any], name: str) -> NodeType:
    node = config["available_node_types"][name]
    most = config.get("max_workers", _RAY_DEFAULT_MAX_WORKERS)
    if name == config.get("head_node_type"):
        return NodeType.of(node["resources"], 1 + min(node.get("max_workers", 0), most))
    return NodeType.of(node["resources"], min(node.get("max_workers", most), most), most)


def read_cluster_file(path: str) -> list[NodeType]:
    try:
        config = yaml.safe_load(read_text(Location(path), _MAX_BYTES))
        return [_node_type(config, name) for name in config["available_node_types"]]
    except (yaml.YAMLError, KeyError, AttributeError, TypeError) as error:
        raise UserError(
            f"{path} must list available_node_types, each with its resources ({error!r:.80})"
        ) from error


def autoscaler_node_types(gcs_address: str) -> list[NodeType]:
    """Return the types that the autoscaler can start, if its file lists their resources."""
    path = os.environ.get(CLUSTER_FILE) or _autoscaler_file(gcs_address)
    node_types = read_cluster_file(path) if path else []
    return node_types if any(node.cpus for node in node_types) else []
