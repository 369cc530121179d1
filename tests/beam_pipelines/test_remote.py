"""The jobs on another file system, and on a Dask cluster whose workers do not have tfnmt."""

import contextlib
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from apache_beam.io.filesystem import FileMetadata
from apache_beam.io.localfilesystem import LocalFileSystem

from beam_pipelines.shipping import write_wheel
from tests.support.corpora import generated_pairs, write_pairs
from tests.support.processes import free_addresses, running, wait_until
from tfnmt.commands.main import main

PAIRS = generated_pairs(300)


class MockStore(LocalFileSystem):
    """mock:///a/b is the local file /a/b, which only Beam's file systems can know."""

    @classmethod
    def scheme(cls):
        return "mock"

    def open(self, path, *rest):
        return LocalFileSystem(None).open(local(path), *rest)

    def create(self, path, *rest):
        return LocalFileSystem(None).create(local(path), *rest)

    def exists(self, path):
        return Path(local(path)).exists()

    def has_dirs(self):
        return False

    def _list(self, prefix):
        files = filter(Path.is_file, Path(local(prefix)).rglob("*"))
        return (FileMetadata(f"mock://{file}", file.stat().st_size) for file in files)

    def delete(self, paths):
        for path in map(Path, map(local, paths)):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def local(path):
    return path.removeprefix("mock://")


def run_jobs(folder, prefix="", *flags):
    files = [prefix + name for name in write_pairs(folder, "train", PAIRS)]
    for words in [
        ["prepare", "--train", *files, "--out", f"{prefix}{folder}/data"],
        [
            "align",
            "--data",
            f"{prefix}{folder}/data",
            "--iterations",
            "2",
            "--out",
            f"{prefix}{folder}/links",
        ],
        ["terms", "--train", *files, "--out", f"{prefix}{folder}/terms.tsv"],
    ]:
        assert main([*words, "--", *flags]) == 0
    entries = sorted(folder.rglob("*"))
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in entries}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("beam_pipelines.blocks.BLOCK_PAIRS", 100)
        patch.setattr("beam_pipelines.clean.BUCKET_PAIRS", 100)
        patch.setattr("beam_pipelines.aligner.CHUNK_LINKS", 10_000)
        yield run_jobs(tmp_path_factory.mktemp("local"))


def test_inputs_working_files_and_outputs_may_be_on_another_file_system(expected, tmp_path, capsys):
    assert run_jobs(tmp_path, "mock://", f"--temp_location=mock://{tmp_path}") == expected
    (tmp_path / "data" / "notes.txt").write_text("mine")
    files = [str(tmp_path / name) for name in ("train.src", "train.tgt")]
    assert main(["prepare", "--train", *files, "--out", f"mock://{tmp_path}/data"]) == 1
    assert f"will not replace mock://{tmp_path}/data: it holds notes.txt" in capsys.readouterr().err


@pytest.mark.slow
def test_a_dask_cluster_gives_the_local_results_and_leaves_no_folder(
    expected, tmp_path, bucket, only_options, capsys
):
    distributed = pytest.importorskip("distributed")
    (address,), cluster, work = free_addresses(1), tmp_path / "cluster", tmp_path / "work"
    cluster.mkdir(), work.mkdir()
    # Without `site`, the editable install's code is not found, only its copy of the recipes.
    python, bare = [sys.executable, "-S"], {"PYTHONPATH": sysconfig.get_path("purelib")}
    assert subprocess.run(
        [*python, "-c", "import tfnmt.errors"], cwd=cluster, env=bare, capture_output=True
    ).returncode
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [
        ["scheduler", "--port", address.split(":")[1], *loopback],
        *[
            [
                "worker",
                address,
                "--nthreads",
                1,
                "--no-nanny",
                "--local-directory",
                cluster,
                *loopback,
            ]
        ]
        * 2,
    ]
    with contextlib.ExitStack() as stack:
        processes = [
            stack.enter_context(
                running([*python, "-m", "dask", *words], cluster / f"{n}.log", bare, cluster)
            )
            for n, words in enumerate(commands)
        ]
        # As the current client, it would make the runner wait on the wrong event loop.
        client = distributed.Client(address, timeout=60, set_as_default=False)
        stack.callback(client.close)
        wait_until(lambda: len(client.nthreads()) == 2, *processes)
        assert (
            run_jobs(work, "", "--runner=DaskRunner", f"--dask_client_address={address}")
            == expected
        )
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        # The workers have the bucket's key from the options alone, and share no disk with the job.
        dask = ["--", "--runner=DaskRunner", f"--dask_client_address={address}", *only_options]
        files = [bucket.put(name, expected[Path(name)]) for name in ("train.src", "train.tgt")]
        data, links, terms = (f"{bucket.url}/{name}" for name in ("data", "links", "terms.tsv"))
        prepare = ["prepare", "--train", *files, "--out", data, *dask]
        bucket.dies_at = lambda method, path: method == "GET" and "regroup" in path
        assert main(prepare) == 1
        assert capsys.readouterr().err.endswith("does not answer\n")
        bucket.revive()
        assert main(prepare) == 0
        assert main(["align", "--data", data, "--iterations", "2", "--out", links, *dask]) == 0
        assert main(["terms", "--train", *files, "--out", terms, *dask]) == 0
        assert bucket.contents() == {str(n): c for n, c in expected.items() if c is not False}


@pytest.mark.slow
def test_pip_installs_the_package_that_other_runners_are_sent(tmp_path):
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--target",
        tmp_path / "site",
    ]
    subprocess.run([*pip, write_wheel(tmp_path)], check=True, capture_output=True)
    assert (tmp_path / "site" / "beam_pipelines" / "shards.py").is_file()
