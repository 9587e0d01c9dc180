"""Fitting a run's workers to the nodes that an engine has or can start."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from fire_dist.config.settings import Execution
from fire_dist.errors import UserError

CLUSTER_FILE = "FIRE_DIST_CLUSTER_FILE"
MORE_NODES = f"add nodes, or set {CLUSTER_FILE} if an autoscaler elsewhere can"
MOST_THREADS = {"cpu": 16, "cuda": 4}


@dataclass(frozen=True)
class NodeType:
    cpus: int
    gpus: int
    count: int
    # A limit on the nodes of all types that have one, together.
    shared_limit: int | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls, resources: Mapping[str, float], count: int, shared_limit: int | None = None
    ) -> "NodeType":
        """Build one from resources as Ray names them."""
        return cls(int(resources.get("CPU", 0)), int(resources.get("GPU", 0)), count, shared_limit)

    def room(self, threads: int, device: str) -> int:
        """Count the workers that one such node can hold."""
        by_cpus = self.cpus // threads
        return min(by_cpus, self.gpus) if device == "cuda" else by_cpus


def is_one_machine(nodes: Sequence[NodeType]) -> bool:
    """Return whether only one node can work. A head without CPUs does not count."""
    return sum(node.count for node in nodes if node.cpus) == 1


def cpus_beside_gpus(nodes: Sequence[NodeType]) -> int:
    """Count the CPUs of the nodes without a GPU, if there are others with one; or else 0."""
    if not any(node.gpus and node.count for node in nodes):
        return 0
    return _room([node for node in nodes if not node.gpus], 1, "cpu")


def cores_of_a_large_task(nodes: Sequence[NodeType]) -> int:
    """Return half the cores of the largest node, so that others need not leave it, up to 16.

    One without a GPU is preferred.
    """
    usable = [node for node in nodes if node.cpus and node.count]
    largest = max(usable, key=lambda node: (not node.gpus, node.cpus))
    return min((largest.cpus + 1) // 2, MOST_THREADS["cpu"])


def _room(nodes: Sequence[NodeType], threads: int, device: str) -> int:
    """Count the workers that all nodes can hold. Under a shared limit, the largest count."""
    workers = limited_nodes = 0
    for node in sorted(nodes, key=lambda node: -node.room(threads, device)):
        count = node.count
        if node.shared_limit is not None:
            count = min(count, node.shared_limit - limited_nodes)
            limited_nodes += count
        workers += count * node.room(threads, device)
    return workers


def _refusal(execution: Execution, device: str, room: int, can_grow: bool) -> UserError:
    each = f"{execution.threads or 1} CPU" + (" and a GPU" if device == "cuda" else "")
    cure = "use --device cpu" if device == "cuda" and not room else "lower --workers or --threads"
    return UserError(
        f"{'the cluster' if can_grow else 'this machine'} can hold {room} workers with {each} "
        f"each, never {execution.fewest_workers}: {cure}"
        + (f"; or {MORE_NODES}" if can_grow else "")
    )


def place(
    execution: Execution, nodes: Sequence[NodeType], can_grow: bool = True, are_all: bool = True
) -> Execution:
    """Settle workers, device, threads and `sync_every`, or refuse what can never be met.

    Where an exchange is costly, `sync_every` stays open: the workers fit it to what they measure.

    Args:
        execution: As it was asked for.
        nodes: What there is, or can be started.
        can_grow: Whether a refusal should advise more nodes.
        are_all: Whether no other node can come. Else a range of workers keeps its upper end.
    """
    device = execution.device
    if device == "auto":
        device = "cuda" if any(node.gpus and node.count for node in nodes) else "cpu"
    fewest = execution.fewest_workers
    most = min(execution.most_workers, _room(nodes, execution.threads or 1, device))
    if most < fewest:
        raise _refusal(execution, device, most, can_grow)
    fitting = [n for n in range(1, MOST_THREADS[device] + 1) if _room(nodes, n, device) >= most]
    stays_on_one_machine = is_one_machine(nodes) and (are_all or most == execution.most_workers)
    most = most if are_all else execution.most_workers
    # An exchange costs a GPU more than its step, and a network more than a CPU's step.
    is_exchange_cheap = most == 1 or (device == "cpu" and stays_on_one_machine)
    return replace(
        execution,
        workers=f"{fewest}:{most}" if fewest < most else str(most),
        device=device,
        threads=execution.threads or max(fitting),
        sync_every=execution.sync_every or (1 if is_exchange_cheap else None),
    )
