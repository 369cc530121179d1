"""TensorFlow Lite and LiteRT through their Python wheels, on this CPU and on an emulated Arm."""

import json
import logging
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from benchmarks.places import CHECKOUT, PEERS
from benchmarks.workers.protocol import Message
from tfnmt.atomic import writing_folder
from tfnmt.errors import UserError

_logger = logging.getLogger(__name__)

_LITERT = "ai_edge_litert.interpreter"
_NEWEST = "ai-edge-litert==2.5.1"
# Debian 12's Python, and the libraries that it, NumPy and LiteRT link to.
_ARM_PACKAGES = (
    "python3.11-minimal libpython3.11-minimal libpython3.11-stdlib libc6 libstdc++6 libgcc-s1 "
    "zlib1g libexpat1 libffi8"
)
# LiteRT picks its kernels by this file, and crashes unless it describes the emulated core.
_CORTEX_A76 = """\
processor\t: 0
Features\t: fp asimd aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc asimddp
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x4
CPU part\t: 0xd0b
CPU revision\t: 1

"""


@dataclass(frozen=True)
class NativeRuntime:
    name: str
    module: str  # It holds the class Interpreter, or CompiledModel.
    requirements: tuple[str, ...] = ()  # With none, the project's own environment serves.
    machine: ClassVar[str] = platform.machine()

    def missing(self) -> str | None:
        if self.requirements and (sys.platform, sys.version_info[:2]) != ("linux", (3, 11)):
            return f"{self.name} is installed only for Python 3.11 on Linux"
        return None

    def translate(self, model: Path, lines: Sequence[str]) -> Message:
        settings = json.dumps({"module": self.module, "model": str(model)})
        path = [CHECKOUT, self._wheels()] if self.requirements else [CHECKOUT]
        reply = _output_of(
            [*self._python(), "-m", "benchmarks.workers.text_signature", settings],
            input=json.dumps(lines),
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, path))},
        )
        return json.loads(reply)

    def _python(self) -> list[str | Path]:
        # -S hides the project's own packages.
        return [sys.executable, "-S"] if self.requirements else [sys.executable]

    def _pip_options(self) -> list[str]:
        return []

    def _wheels(self) -> Path:
        folder = PEERS / f"{self.requirements[0].replace('==', '-')}-{self.machine}"
        if not folder.exists():
            _logger.info("Installing %s into %s. This happens once.", self.name, folder)
            with writing_folder(folder) as temporary:
                pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"]
                _output_of([*pip, "--target", temporary, *self._pip_options(), *self.requirements])
        return folder


class EmulatedArm(NativeRuntime):
    """Debian's arm64 Python, unpacked into a folder and run by QEMU. None of it needs root."""

    machine = "emulated-aarch64"

    def missing(self) -> str | None:
        if not shutil.which("qemu-aarch64"):
            return "qemu-aarch64 is not on the PATH (Debian's package qemu-user has it)"
        if platform.freedesktop_os_release().get("VERSION_CODENAME") != "bookworm":
            return "the emulated Arm's Python comes from Debian 12, which this system is not"
        return super().missing()

    def _python(self) -> list[str | Path]:
        root = _arm_root()
        return ["qemu-aarch64", "-cpu", "cortex-a76", "-L", root, root / "usr/bin/python3.11", "-S"]

    def _pip_options(self) -> list[str]:
        platforms = [f"--platform=manylinux_2_{glibc}_aarch64" for glibc in (17, 27, 28)]
        return [*platforms, "--only-binary=:all:", "--no-deps"]


def _arm_root() -> Path:
    root = PEERS / "debian-arm64"
    if root.exists():
        return root
    _logger.info("Unpacking Debian's arm64 Python into %s. This happens once.", root)
    with writing_folder(root) as temporary:
        # apt reads the system's sources, but keeps the arm64 lists apart from the system's.
        state = temporary / "apt"
        (state / "lists/partial").mkdir(parents=True)
        settings = {
            "Dir::State::Lists": state / "lists",
            "Dir::State::status": os.devnull,
            "Dir::Cache": state,
            "APT::Architecture": "arm64",
            "APT::Architectures": "arm64",
        }
        apt = ["apt-get", "-qq", *(f"--option={name}={value}" for name, value in settings.items())]
        _output_of([*apt, "update"])
        _output_of([*apt, "download", *_ARM_PACKAGES.split()], cwd=state)
        for package in state.glob("*.deb"):
            _output_of(["dpkg-deb", "--extract", package, temporary])
        shutil.rmtree(state)
        # Some point to absolute paths, which mean nothing outside an installed system.
        for link in [path for path in temporary.rglob("*") if path.is_symlink()]:
            if not link.exists():
                link.unlink()
        (temporary / "proc").mkdir()
        (temporary / "proc/cpuinfo").write_text(_CORTEX_A76)
    return root


def _output_of(command: Sequence[str | Path], **options: Any) -> str:
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        words = " ".join(map(str, command))
        raise UserError(f"`{words}` ended with status {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


# The LiteRT that tfnmt itself runs on. The others are compared with it.
REFERENCE = NativeRuntime("litert", _LITERT)
NATIVE_RUNTIMES = (
    NativeRuntime(
        "tflite-2.14", "tflite_runtime.interpreter", ("tflite-runtime==2.14.0", "numpy<2")
    ),
    NativeRuntime("tflite-2.17", "tensorflow.lite.python.interpreter", ("tensorflow-cpu==2.17.1",)),
    NativeRuntime("litert-1", _LITERT, ("ai-edge-litert==1.4.0",)),
    NativeRuntime("litert-newest", _LITERT, (_NEWEST,)),
    NativeRuntime("litert-compiled", "ai_edge_litert.compiled_model", (_NEWEST,)),
    EmulatedArm("litert-arm64", _LITERT, (_NEWEST, "numpy==2.4.6")),
)
