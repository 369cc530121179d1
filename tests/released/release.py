"""The released commit: its stored fixtures, and its code for those that are too large to store."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

COMMIT = "762ee7f"
CHECKOUT = Path(__file__).parents[2]
FIXTURES = Path(__file__).parent / "fixtures"


def unpack(folder, *names):
    for name in names:
        with tarfile.open(FIXTURES / f"{name}.tar.xz") as archive:
            _extract(archive, folder)


def expected(name):
    """What the release gave for this fixture."""
    return json.loads((FIXTURES / f"{name}.json").read_bytes())


def has_commit():
    asked = ["git", "-C", CHECKOUT, "cat-file", "-e", f"{COMMIT}^{{commit}}"]
    return subprocess.run(asked, capture_output=True).returncode == 0


def check_out(folder):
    packed = subprocess.check_output(["git", "-C", CHECKOUT, "archive", COMMIT])
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        _extract(archive, folder)


def run_python(release, *arguments, cwd):
    """Runs Python with the tfnmt in the folder `release`, and with today's `tests.released`."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(release), str(CHECKOUT)])}
    subprocess.run([sys.executable, *arguments], cwd=cwd, env=environment, check=True)


def _extract(archive, folder):
    archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
    archive.extractall(folder)
