"""Where a job's stages run and keep their intermediate files.

Beam's elements are names of files that hold blocks of many lines, not the lines themselves. That
spares its cost per element, and keeps the corpus out of the local runner's memory.
"""

import contextlib
import dataclasses
import hashlib
import pickle
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners import create_runner

from beam_pipelines.local_workers import local_workers_confined
from beam_pipelines.quiet import beam_logs_hidden
from beam_pipelines.shipping import upload_to_dask, write_wheel
from tfnmt.atomic import scratch_folder, temporary_folder
from tfnmt.errors import UserError
from tfnmt.locks import new_lock, remove_if_abandoned

# Beam's own default, Prism, is a program that it would download.
DEFAULT_RUNNER = "FnApiRunner"
# Beam knows this one only by its whole path.
_DASK_NAMES, _DASK_RUNNER = (
    ("dask", "daskrunner"),
    "apache_beam.runners.dask.dask_runner.DaskRunner",
)
_LOCAL_RUNNERS = (DEFAULT_RUNNER, "SwitchingDirectRunner", "BundleBasedDirectRunner", "PrismRunner")


@dataclasses.dataclass(frozen=True)
class Workspace:
    folder: str  # on any of Beam's file systems; the workers must be able to reach it
    flags: tuple[str, ...]
    prefix: str = ""

    def within(self, name: str) -> "Workspace":
        """A workspace whose names are apart from this one's."""
        return dataclasses.replace(self, prefix=f"{self.prefix}{name}-")

    def path(self, name: str) -> str:
        return FileSystems.join(self.folder, self.prefix + name)

    def store(self, name: str, value: Any) -> str:
        """Keeps a value for a later stage, and returns the name to `load` it by."""
        with FileSystems.create(self.path(name)) as file:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
        return name

    def load(self, name: str) -> Any:
        with FileSystems.open(self.path(name)) as file:
            return pickle.load(file)

    @contextlib.contextmanager
    def pipeline(self) -> Iterator[beam.Pipeline]:
        """A pipeline that runs when its `with` block ends."""
        with beam.Pipeline(options=PipelineOptions(list(self.flags))) as pipeline:
            yield pipeline
        # Dask's runner connects anew for each pipeline, and never hangs up.
        if client := getattr(pipeline.result, "client", None):
            client.close()


@contextlib.contextmanager
def open_workspace(out: Path, beam_options: Sequence[str]) -> Iterator[Workspace]:
    """A workspace under --temp_location, or else beside `out`, that is removed afterwards."""
    flags = (f"--runner={DEFAULT_RUNNER}", *beam_options)  # the last --runner counts
    with contextlib.ExitStack() as cleanup:
        cleanup.enter_context(beam_logs_hidden())
        if PipelineOptions(list(flags)).get_all_options()["runner"].lower() in _DASK_NAMES:
            flags += (f"--runner={_DASK_RUNNER}",)
        runner, options = _checked(flags)
        if runner in _LOCAL_RUNNERS:
            cleanup.enter_context(local_workers_confined())
        else:
            wheel = write_wheel(cleanup.enter_context(temporary_folder()))
            flags += _cluster_flags(runner, options, wheel)
        location = options["temp_location"]
        if location and FileSystems.get_scheme(location):
            folder = cleanup.enter_context(_remote_scratch_folder(location))
        else:
            beside = Path(location, "tfnmt") if location else out
            folder = str(cleanup.enter_context(scratch_folder(beside)))
        yield Workspace(folder, flags)


@contextlib.contextmanager
def _remote_scratch_folder(location: str) -> Iterator[str]:
    """A store has no locks, so the folder's is kept on the machine that starts the job."""
    locks = Path(tempfile.gettempdir())
    prefix = f"tfnmt-{hashlib.sha256(location.rstrip('/').encode()).hexdigest()[:16]}.lock-"

    def folder_of(token: str) -> str:
        return FileSystems.join(location, f"tfnmt-{token}", "")

    for lock in locks.glob(f"{prefix}*"):
        if remove_if_abandoned(lock):
            with contextlib.suppress(OSError):  # It may be gone already.
                FileSystems.delete([folder_of(lock.name.removeprefix(prefix))])
    with new_lock(locks, prefix) as token:
        try:
            FileSystems.mkdirs(folder := folder_of(token))
        except ValueError as error:
            raise UserError(f"cannot use --temp_location: {error}") from None
        try:
            yield folder
        finally:
            FileSystems.delete([folder])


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
