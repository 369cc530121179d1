"""This process's role in the cluster that TF_CONFIG describes."""

import json
import os
from typing import NamedTuple

from tfnmt.errors import UserError
from tfnmt.training.input.mixing import Worker


class Cluster(NamedTuple):
    """With parameter servers, the chief hands out the steps; without, every worker has a loop."""

    worker: Worker
    is_asynchronous: bool
    is_server: bool  # It only does as the chief says.


def cluster_from_environment() -> Cluster | None:
    """None for a process on its own."""
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
        if not (jobs := config.get("cluster")):
            return None
        task = config["task"]["type"], int(config["task"].get("index", 0))
        tasks = [
            (job, n) for job in ("chief", "worker", "ps") for n in range(len(jobs.get(job, [])))
        ]
        number = tasks.index(task)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(
            'TF_CONFIG must be like {"cluster": {"worker": ["host1:2222", "host2:2222"]}, '
            '"task": {"type": "worker", "index": 0}}, with a task that the cluster holds'
        ) from None
    if not jobs.get("ps"):
        return Cluster(Worker(number, len(tasks)), False, False) if len(tasks) > 1 else None
    if not (jobs.get("chief") and jobs.get("worker")):
        raise UserError(
            'TF_CONFIG has parameter servers, and so needs a "chief" and a "worker" too'
        )
    return Cluster(Worker(), True, task[0] != "chief")
