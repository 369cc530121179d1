"""The hardware and versions that a result belongs to."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path

from benchmarks.peers import Peer
from benchmarks.workers.protocol import Message

_OUR_PACKAGES = ("tfnmt", "tensorflow", "keras", "ai-edge-litert", "sentencepiece", "sacrebleu")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def hardware() -> Message:
    """Call it before any work, since its load average shows whether the machine was idle."""
    listing = Path("/proc/cpuinfo")
    metadata = listing.read_text() if listing.exists() else ""
    names = re.findall(r"model name\s*: (.*)", metadata)
    return {
        "cpu": names[0] if names else platform.machine(),
        "cores": cores(),
        "vector_instructions": sorted(set(re.findall(r"\b(?:avx\w*|amx\w*|asimd\w*)", metadata))),
        "memory_gb": round(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9, 1),
        "system": f"{platform.system()} {platform.machine()}",
        "load_at_start": round(os.getloadavg()[0], 2),
    }


def versions(*peers: Peer) -> Message:
    ours = {name: metadata.version(name) for name in _OUR_PACKAGES}
    theirs = {peer.name: peer.versions() for peer in peers}
    return {"python": platform.python_version(), "ours": ours, **theirs}
