"""Fitting a run's workers to the nodes that a cluster has or can start."""

import dataclasses
from collections.abc import Sequence

from fire_dist.errors import UserError
from fire_dist.settings import Execution
from jobs.nodes import MORE_NODES, NodeType, total_room

MOST_THREADS = {"cpu": 16, "cuda": 2}
_LOCAL_STEPS = 64


def place(execution: Execution, nodes: Sequence[NodeType]) -> Execution:
    """Settle device, cores and `sync_every`, or refuse a request that these nodes can never meet."""
    device = execution.device
    if device == "auto":
        device = "cuda" if any(node.gpus and node.count for node in nodes) else "cpu"

    def room(threads: int) -> int:
        return total_room(nodes, threads, device)

    fewest, most = execution.worker_range
    most = min(most, room(execution.threads or 1))
    if most < fewest:
        each = f"{execution.threads or 1} CPU" + " and a GPU" * (device == "cuda")
        cure = "use --device cpu" if device == "cuda" and not most else "lower --workers or --threads"
        raise UserError(
            f"the cluster can hold {most} workers with {each} each, never {fewest}: {cure}; or {MORE_NODES}"
        )
    threads = execution.threads or max(n for n in range(1, MOST_THREADS[device] + 1) if room(n) >= most)
    # An exchange costs a GPU more than its step, and a network more than a CPU's; within one machine CPUs afford it.
    is_cheap = most == 1 or (device == "cpu" and sum(node.count for node in nodes if node.cpus) == 1)
    return dataclasses.replace(
        execution,
        workers=f"{fewest}:{most}" if fewest < most else str(most),
        device=device,
        threads=threads,
        sync_every=execution.sync_every or (1 if is_cheap else _LOCAL_STEPS),
    )
