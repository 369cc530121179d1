"""Where a job's stages run and keep their intermediate files.

Beam's elements are names of files that hold blocks of many lines, not the lines themselves. That
spares its cost per element, and keeps the corpus out of the local runner's memory.
"""

import contextlib
import dataclasses
import hashlib
import os
import pickle
import re
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners import create_runner

from beam_pipelines.local_workers import local_workers_confined
from beam_pipelines.shipping import upload_to_dask, write_wheel
from tfnmt.atomic import scratch_folder, temporary_folder
from tfnmt.errors import UserError
from tfnmt.locks import new_lock, remove_if_abandoned
from tfnmt.storage.files import Storage
from tfnmt.storage.quiet import beam_logs_hidden
from tfnmt.storage.store import StorageError
from tfnmt.storage.urls import joined, split, url_of

# Beam's own default, Prism, is a program that it would download.
DEFAULT_RUNNER = "FnApiRunner"
# Beam knows this one only by its whole path.
_DASK_NAMES, _DASK_RUNNER = (
    ("dask", "daskrunner"),
    "apache_beam.runners.dask.dask_runner.DaskRunner",
)
_LOCAL_RUNNERS = (DEFAULT_RUNNER, "SwitchingDirectRunner", "BundleBasedDirectRunner", "PrismRunner")
# A runner passes on a worker's error in a class of its own, or only as the text of a traceback.
_STORAGE_ERROR = re.compile(r"(?m)\bStorageError: (.*?)(?: \[while running .*)?$")


@dataclasses.dataclass(frozen=True)
class Workspace:
    folder: str  # local or in a bucket; the workers must be able to reach it
    flags: tuple[str, ...]
    storage: Storage
    prefix: str = ""

    def within(self, name: str) -> "Workspace":
        """A workspace whose names are apart from this one's."""
        return dataclasses.replace(self, prefix=f"{self.prefix}{name}-")

    def path(self, name: str) -> str:
        return joined(self.folder, self.prefix + name)

    def store(self, name: str, value: Any) -> str:
        """Keeps a value for a later stage, and returns the name to `load` it by."""
        with self.storage.create(self.path(name)) as file:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
        return name

    def load(self, name: str) -> Any:
        with self.storage.open(self.path(name)) as file:
            return pickle.load(file)

    @contextlib.contextmanager
    def pipeline(self) -> Iterator[beam.Pipeline]:
        """A pipeline that runs when its `with` block ends."""
        pipeline = beam.Pipeline(options=PipelineOptions(list(self.flags)))
        try:
            with pipeline:
                yield pipeline
        except Exception as error:
            if found := _STORAGE_ERROR.search("".join(traceback.format_exception(error))):
                raise StorageError(found[1]) from None
            raise
        finally:
            # Dask's runner connects anew for each pipeline, and never hangs up.
            if client := getattr(getattr(pipeline, "result", None), "client", None):
                client.close()


@contextlib.contextmanager
def open_workspace(out: str | os.PathLike[str], beam_options: Sequence[str]) -> Iterator[Workspace]:
    """A workspace under --temp_location, or else beside `out`, that is removed afterwards.

    A job that runs on this machine alone keeps its working files off `out`'s bucket.
    """
    storage = Storage(beam_options)
    flags = (f"--runner={DEFAULT_RUNNER}", *storage.beam_options)  # the last --runner counts
    with contextlib.ExitStack() as cleanup:
        cleanup.enter_context(beam_logs_hidden())
        if PipelineOptions(list(flags)).get_all_options()["runner"].lower() in _DASK_NAMES:
            flags += (f"--runner={_DASK_RUNNER}",)
        runner, options = _checked(flags)
        location, out_url = options["temp_location"], url_of(out)
        if runner in _LOCAL_RUNNERS:
            cleanup.enter_context(local_workers_confined())
        else:
            location = location or (split(out_url)[0] if out_url else None)
            packages = ["boto3"] if str(location).startswith("s3:") else []
            wheel = write_wheel(cleanup.enter_context(temporary_folder()), *packages)
            flags += _cluster_flags(runner, options, wheel)
        scratch: contextlib.AbstractContextManager[str | Path]
        if not location:
            scratch = temporary_folder() if out_url else scratch_folder(out)
        elif url := url_of(location):
            scratch = _remote_scratch_folder(url, storage)
        else:
            scratch = scratch_folder(Path(location, "tfnmt"))
        yield Workspace(str(cleanup.enter_context(scratch)), flags, storage)


@contextlib.contextmanager
def _remote_scratch_folder(location: str, storage: Storage) -> Iterator[str]:
    """A bucket has no locks, so the folder's is kept on the machine that starts the job."""
    locks = Path(tempfile.gettempdir())
    prefix = f"tfnmt-{hashlib.sha256(location.rstrip('/').encode()).hexdigest()[:16]}.lock-"

    def folder_of(token: str) -> str:
        return joined(location, f"tfnmt-{token}")

    def remove(token: str) -> None:
        try:
            storage.delete_folder(folder_of(token))
        except BaseException:
            (locks / f"{prefix}{token}.left").touch()  # A free lock leaves it to the next job.
            raise

    for lock in list(locks.glob(f"{prefix}*")):
        if remove_if_abandoned(lock):
            remove(lock.name.removeprefix(prefix).removesuffix(".left"))
    with new_lock(locks, prefix) as token:
        try:
            yield folder_of(token)
        except BaseException:
            with contextlib.suppress(StorageError):  # The first error says more.
                remove(token)
            raise
        remove(token)


def _cluster_flags(runner: str, options: dict[str, Any], wheel: Path) -> tuple[str, ...]:
    if runner != "DaskRunner":
        return (f"--extra_package={wheel}",)
    if not (options["address"] or options["scheduler_file"]):
        raise UserError("name the Dask cluster with --dask_client_address or --dask_scheduler_file")
    try:
        upload_to_dask(wheel, options)
    except OSError as error:
        raise UserError(f"cannot reach the Dask cluster: {error}") from None
    # An element is a large piece of work, and the runner would put 128 in a task.
    return (
        () if options["npartitions"] or options["partition_size"] else ("--dask_partition_size=1",)
    )


def _checked(flags: tuple[str, ...]) -> tuple[str, dict[str, Any]]:
    """The runner's class and the options. Beam would ignore a misspelt option."""
    name = PipelineOptions(list(flags)).get_all_options()["runner"]
    try:
        runner = type(create_runner(name)).__name__
    except (ImportError, AttributeError, ValueError) as error:
        advice = "; install tfnmt's dask extra" * (name == _DASK_RUNNER)
        raise UserError(f"cannot use that Beam runner: {error}{advice}") from None
    known = PipelineOptions(list(flags)).get_all_options()
    given = PipelineOptions(list(flags)).get_all_options(retain_unknown_options=True)
    if unknown := sorted(given.keys() - known.keys()):
        raise UserError(f"unknown Beam option: --{unknown[0]}")
    return runner, known
