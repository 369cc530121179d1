import shutil
import subprocess
import sys

import pytest

from tests.support.processes import CHECKOUT

# Stands for an interpreter of some version. Its environments are real, but their pip does nothing.
PYTHON = """
import pathlib, sys, venv
if sys.argv[1] == "-c":
    sys.version_info = {version}
    exec(sys.argv[2])
else:
    venv.main([*sys.argv[3:], "--without-pip"])
    pathlib.Path("pip.py").touch()
"""


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_an_old_python_is_refused_in_a_line_and_a_failed_try_is_cleared(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(CHECKOUT / name, tmp_path)
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/python").write_text("of the first try")

    def install(*version):
        (tmp_path / "python").write_text(PYTHON.format(version=version))
        (tmp_path / "py thon").write_text(f'#!/bin/sh\nexec "{sys.executable}" python "$@"\n')
        (tmp_path / "py thon").chmod(0o755)
        command = ["make", "install", "PYTHON=./py thon"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    refused = install(3, 10, 12)
    assert refused.returncode and refused.stderr.startswith(
        "tfnmt needs Python 3.11 or newer, not 3.10;"
    )
    assert install(3, 11, 0).returncode == 0
    assert (tmp_path / ".venv/bin/python").is_symlink() and (tmp_path / ".venv/installed").exists()
