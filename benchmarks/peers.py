"""Installs each peer into an environment of its own, once."""

import logging
import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from benchmarks.places import PEERS
from tfnmt.errors import UserError

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Peer:
    name: str
    requirements: tuple[str, ...]
    note: str = ""

    @property
    def packages(self) -> list[str]:
        """Its site-packages folder."""
        return [str(path) for path in (PEERS / self.name).glob("lib/python*/site-packages")]

    def python(self) -> Path:
        """Its interpreter, after installing whatever it lacks."""
        folder = PEERS / self.name
        python, stamp = folder / "bin" / "python", folder / "installed.txt"
        wanted = "\n".join(self.requirements)
        if not (python.exists() and stamp.exists() and stamp.read_text() == wanted):
            _logger.info("Installing %s into %s. This happens once.", self.name, folder)
            self._run(sys.executable, "-m", "venv", str(folder))
            self._run(str(python), "-m", "pip", "install", "--quiet", *self.requirements)
            stamp.write_text(wanted)
        return python

    def versions(self) -> dict[str, str]:
        """Of the packages asked for, as installed."""
        names = {requirement.partition("==")[0].lower() for requirement in self.requirements}
        found = metadata.distributions(path=self.packages)
        return {each.name: each.version for each in found if each.name.lower() in names}

    def _run(self, *command: str) -> None:
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise UserError(f"could not install {self.name}{self.note}:\n{done.stderr[-2000:]}")


CTRANSLATE2 = Peer("ctranslate2", ("ctranslate2==4.9.5", "sentencepiece==0.2.3"))
OPENNMT = Peer(
    "opennmt-tf",
    (
        "OpenNMT-tf==2.32.0",
        "tensorflow==2.13.1",  # It supports nothing from 2.14 on.
        "tensorflow-text==2.13.0rc0",  # 2.13.0 has no wheel for Python 3.11.
        "tensorflow-addons==0.21.0",
        # Later releases of these two conflict with TensorFlow 2.13, and pip would try each one.
        "tensorflow-hub==0.14.0",
        "grpcio==1.59.3",
    ),
    note=", whose TensorFlow needs Python 3.11",
)
TRANSFORMERS = Peer(
    "transformers",
    ("torch==2.13.0", "transformers==5.27.1", "sentencepiece==0.2.3", "ctranslate2==4.9.5"),
)
