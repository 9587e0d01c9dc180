"""The nodes that a cluster has or can start."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import psutil
import yaml

from fire_dist.errors import UserError
from fire_dist.location import Location
from fire_dist.text_files import read_text

CLUSTER_FILE = "FIRE_DIST_CLUSTER_FILE"
MORE_NODES = f"add nodes, or set {CLUSTER_FILE} if an autoscaler elsewhere can"


@dataclass(frozen=True)
class NodeType:
    cpus: int
    gpus: int
    count: int
    shared_limit: int | None = field(default=None, compare=False)  # on the nodes of all types that have one

    @classmethod
    def of(cls, resources: Mapping[str, float], count: int, shared_limit: int | None = None) -> "NodeType":
        return cls(int(resources.get("CPU", 0)), int(resources.get("GPU", 0)), count, shared_limit)

    def room(self, threads: int, device: str) -> int:
        """Workers on one such node."""
        return min(self.cpus // threads, self.gpus) if device == "cuda" else self.cpus // threads


def total_room(nodes: Sequence[NodeType], threads: int, device: str) -> int:
    """Workers on the whole cluster. Under a limit on all types together, the roomiest nodes count."""
    total = limited = 0
    for node in sorted(nodes, key=lambda node: -node.room(threads, device)):
        count = node.count if node.shared_limit is None else min(node.count, node.shared_limit - limited)
        limited += count * (node.shared_limit is not None)
        total += count * node.room(threads, device)
    return total


def _autoscaler_file(gcs_address: str) -> str | None:
    """Ray's autoscaler tells no client its node types. But a job runs on the head, beside the process that has them."""
    for process in psutil.process_iter(["cmdline", "cwd"]):
        flags = {name: value for name, _, value in (part.partition("=") for part in process.info["cmdline"] or ())}
        port = flags.get("--gcs-address", "").rpartition(":")[2]
        if "--autoscaling-config" in flags and port == gcs_address.rpartition(":")[2]:
            return os.path.join(process.info["cwd"] or "", os.path.expanduser(flags["--autoscaling-config"]))
    return None


def _from_file(path: str) -> list[NodeType]:
    try:
        config, types = yaml.safe_load(read_text(Location(path), 10_000_000)), []
        most = config.get("max_workers", 2)
        for name, node in config["available_node_types"].items():
            is_head = name == config.get("head_node_type")
            count = min(node.get("max_workers", 0 if is_head else most), most) + is_head
            types.append(NodeType.of(node["resources"], count, None if is_head else most))
    except (yaml.YAMLError, KeyError, AttributeError, TypeError) as error:
        raise UserError(f"{path} must list available_node_types, each with its resources ({error!r:.80})") from error
    return types


def node_types(ray: Any) -> list[NodeType]:
    """Of the cluster that `ray` is connected to: what its autoscaler may start, or else the nodes that are up."""
    path = os.environ.get(CLUSTER_FILE) or _autoscaler_file(ray.get_runtime_context().gcs_address)
    types = _from_file(path) if path else []
    if any(node.cpus for node in types):  # a file of on-premises nodes leaves their resources for Ray to find
        return types
    return [NodeType.of(node["Resources"], 1) for node in ray.nodes() if node["Alive"]]
