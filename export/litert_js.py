"""Gets LiteRT.js, the runtime of the exported page, through npm. No TensorFlow."""

import hashlib
import io
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

from tfnmt.atomic import temporary_folder
from tfnmt.errors import UserError

VERSION = "2.5.3"
FOLDER_VARIABLE = "TFNMT_LITERT_JS"
# The SHA-256 of each package's archive. Visitors run this code, so nothing else is published.
_CHECKSUMS = {
    "core": "a97660833e9e7e1063c95e12016718881240b14f7438728a2f62785e912d30fd",
    "wasm-utils": "ce2a1f8379c067be49e59752e5a7f40db6be09f6e497f0f11e59f17b515366a7",
}
_PACKAGES = [f"@litertjs/{name}@{VERSION}" for name in _CHECKSUMS]
# With and without relaxed SIMD. The build with threads needs headers that few static hosts send.
_BUILDS = ("litert_wasm_internal", "litert_wasm_compat_internal")
_NPM_SECONDS = 600
_WITHOUT_NPM = (
    f"run `npm pack {' '.join(_PACKAGES)}` on another machine, and set {FOLDER_VARIABLE} to a "
    "folder with the two .tgz files"
)
_NOTICE = f"""\
LiteRT.js: {" and ".join(_PACKAGES)}, from npm.
Copyright Google LLC, under the Apache License 2.0: https://www.apache.org/licenses/LICENSE-2.0
In core.js, the import of @litertjs/wasm-utils is changed to a relative path.
"""


def runtime_files() -> dict[str, bytes]:
    """By their names in the page's litert/ folder."""
    if given := os.environ.get(FOLDER_VARIABLE):
        return _unpacked(Path(given))
    with temporary_folder() as folder:
        _download(folder)
        return _unpacked(folder)


def _download(folder: Path) -> None:
    """npm knows the user's registry, proxy and certificates, and keeps a cache."""
    if not (npm := shutil.which("npm")):
        raise UserError(
            f"the page needs LiteRT.js, and npm is not installed; install it, or {_WITHOUT_NPM}"
        )
    options = ["--prefer-offline", "--fetch-retries=0", "--loglevel=error", "--no-update-notifier"]
    try:
        done = subprocess.run(
            [npm, "pack", *options, *_PACKAGES],
            cwd=folder,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_NPM_SECONDS,
        )
        if done.returncode == 0:
            return
        reason = "; ".join(done.stderr.splitlines()[:3]) or f"status {done.returncode}"
    except subprocess.TimeoutExpired:
        reason = f"no answer in {_NPM_SECONDS} seconds"
    raise UserError(f"npm could not get LiteRT.js ({reason}); try again, or {_WITHOUT_NPM}")


def _unpacked(folder: Path) -> dict[str, bytes]:
    script = "dist/index.js"
    builds = [f"wasm/{build}.{suffix}" for build in _BUILDS for suffix in ("js", "wasm")]
    core = _members(folder, "core", [script, *builds])
    return {
        # A browser cannot resolve a package's name, and a worker has no import map.
        "core.js": core[script].replace(b'"@litertjs/wasm-utils"', b'"./wasm-utils.js"'),
        "wasm-utils.js": _members(folder, "wasm-utils", [script])[script],
        **{name.removeprefix("wasm/"): core[name] for name in builds},
        "NOTICE.txt": _NOTICE.encode(),
    }


def _members(folder: Path, package: str, names: list[str]) -> dict[str, bytes]:
    path = folder / f"litertjs-{package}-{VERSION}.tgz"
    if not path.is_file():
        raise UserError(f"{path} does not exist; {_WITHOUT_NPM}")
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != _CHECKSUMS[package]:
        raise UserError(f"{path.name} is damaged, or is not the published package")
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        files = {name: archive.extractfile(f"package/{name}") for name in names}
        return {name: file.read() for name, file in files.items() if file}
