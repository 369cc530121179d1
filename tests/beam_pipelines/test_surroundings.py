"""The jobs when they are killed, in oddly named folders, and with worker processes."""

import sys
from pathlib import Path

import psutil
import pytest

from tests.beam_pipelines.test_remote import MockStore  # noqa: F401 (registers mock://)
from tests.support.corpora import generated_pairs, write_pairs
from tests.support.processes import assert_succeeds, free_addresses, running, wait_until
from tfnmt.commands.main import main
from tfnmt.data.prepared import PreparedData

ODD = "my [v2] *mödels?"
PAIRS = generated_pairs(100)
DIES_AT_FIRST_PIPELINE = """
import os, sys, tests.beam_pipelines.test_remote
from beam_pipelines.workspace import Workspace
from tfnmt.commands.main import main
Workspace.pipeline = lambda self: os.kill(os.getpid(), 9)
main(sys.argv[1:])
"""


@pytest.mark.parametrize(("command", "store"), [("terms", ""), ("align", "mock://")])
def test_a_rerun_removes_the_text_that_a_killed_job_left(tmp_path, monkeypatch, command, store):
    work, temporary = tmp_path / ODD, tmp_path / "tmp"
    work.mkdir(), temporary.mkdir()
    files = write_pairs(tmp_path, "train", PAIRS)
    words = [command, "--train", *files, "--out", f"{store}{work}/out"]
    words += ["--", f"--temp_location={store}{work}"] if store else []
    script = [sys.executable, "-c", DIES_AT_FIRST_PIPELINE, *words]
    with running(script, tmp_path / "log", {"TMPDIR": str(temporary)}) as process:
        assert process.wait() == -9, process.log.read_text()
    assert any(work.glob("*/*")) and any(temporary.glob("*/*")) == bool(store)
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    assert main(words) == 0
    assert [*work.iterdir(), *temporary.iterdir()] == [work / "out"]


def test_a_remote_folder_s_name_is_no_pattern(tmp_path, capsys):
    out = tmp_path / ODD
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    files = write_pairs(tmp_path, "train", PAIRS)
    assert main(["prepare", "--train", *files, "--out", f"mock://{out}"]) == 1
    assert "it holds notes.txt" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["multi_processing", "multi_threading"])
def test_local_workers_listen_on_loopback_and_start_from_any_folder(tmp_path, mode):
    (tmp_path / ODD).symlink_to(sys.prefix)
    python = tmp_path / ODD / Path(sys.executable).relative_to(sys.prefix)
    words = ["prepare", "--train", *write_pairs(tmp_path, "train", PAIRS), "--out"]
    flags = ["--", "--direct_num_workers=2", f"--direct_running_mode={mode}"]
    hosts = set()
    command = [python, "-m", "tfnmt", *words, tmp_path / "a", *flags]
    with running(
        command, tmp_path / "log", {"http_proxy": f"http://{free_addresses(1)[0]}"}
    ) as job:

        def has_ended():
            if job.poll() is None:
                sockets = psutil.Process(job.pid).net_connections()
                hosts.update(s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN)
            return job.poll() is not None

        wait_until(has_ended)
        assert_succeeds(job)
    assert len(job.log.read_text().partition("{")[0].splitlines()) == 2, "only tfnmt's own lines"
    assert hosts and hosts <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert main([*words, str(tmp_path / "b")]) == 0
    assert len({PreparedData.open(tmp_path / name).fingerprint for name in "ab"}) == 1
