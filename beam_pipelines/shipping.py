"""Sends the jobs' code to the workers of a cluster, which need not have tfnmt installed."""

import shutil
import zipfile
import zlib
from pathlib import Path
from typing import Any

from tfnmt import version

# What the workers import besides Beam. None needs TensorFlow.
WORKER_PACKAGES = (
    "google-crc32c",
    "lxml",
    "numpy",
    "polib",
    "rapidfuzz",
    "regex",
    "sentencepiece",
    "tantivy",
    "webencodings",
)
_NAME = f"tfnmt_workers-{version.__version__}"


def write_wheel(folder: Path, *more_packages: str) -> Path:
    """The running code, for Beam's --extra_package."""
    requirements = "".join(f"Requires-Dist: {name}\n" for name in WORKER_PACKAGES + more_packages)
    metadata = {
        "METADATA": f"Metadata-Version: 2.1\nName: tfnmt-workers\nVersion: {version.__version__}\n"
        + requirements,
        "WHEEL": "Wheel-Version: 1.0\nGenerator: tfnmt\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    path = folder / f"{_NAME}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as wheel:
        for root in (Path(version.__file__).parent, Path(__file__).parent):
            for source in sorted(root.rglob("*.py")):
                wheel.write(source, source.relative_to(root.parent))
        for name, content in metadata.items():
            wheel.writestr(zipfile.ZipInfo(f"{_NAME}.dist-info/{name}"), content)
        record = f"{_NAME}.dist-info/RECORD"
        wheel.writestr(
            zipfile.ZipInfo(record), "".join(f"{name},,\n" for name in [*wheel.namelist(), record])
        )
    return path


def upload_to_dask(wheel: Path, options: dict[str, Any]) -> None:
    """Dask's runner ignores --extra_package, but its workers import from an uploaded archive."""
    from distributed import Client

    connection = {name: options[name] for name in ("address", "scheduler_file", "timeout")}
    with Client(**{name: value for name, value in connection.items() if value}) as client:
        # Named by content, since Python remembers the listing of an archive that it has read.
        name = f"tfnmt-{zlib.crc32(wheel.read_bytes()):08x}.zip"
        client.upload_file(str(shutil.copy(wheel, wheel.with_name(name))))
