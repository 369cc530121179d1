import subprocess
import sys

import pytest

from tests.support.processes import CHECKOUT
from tfnmt.atomic import scratch_folder, temporary_folder, writing_file, writing_folder
from tfnmt.errors import UserError
from tfnmt.formats import check_version


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), writing_file(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    with writing_file(path) as temporary:
        temporary.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
    assert list(tmp_path.iterdir()) == [path]


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    path = tmp_path / "deep" / "out"
    with writing_folder(path) as temporary:
        (temporary / "old").touch()
    with pytest.raises(KeyboardInterrupt), writing_folder(path) as temporary:
        (temporary / "half").touch()
        raise KeyboardInterrupt
    assert list(path.iterdir()) == [path / "old"]
    with writing_folder(path) as temporary:
        (temporary / "new").touch()
    assert sorted(path.parent.rglob("*")) == [path, path / "new"]
    assert path.stat().st_mode == path.parent.stat().st_mode


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    with writing_file(tmp_path / "link") as temporary:
        temporary.write_text("new")
    assert (tmp_path / "real").read_text() == "new"


def test_a_file_and_a_folder_never_replace_each_other(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="a folder"), writing_file(tmp_path):
        pass
    with pytest.raises(UserError, match="a file"), writing_folder(tmp_path / "file"):
        pass


@pytest.mark.parametrize(
    ("found", "message"), [(3, "upgrade"), (None, "damaged"), ("1", "damaged")]
)
def test_older_versions_open_and_others_are_refused(found, message):
    check_version(1, 2, "the run")
    with pytest.raises(UserError, match=message):
        check_version(found, 2, "the run")


def test_a_read_only_file_is_refused(tmp_path):
    path = tmp_path / "kept.txt"
    path.write_text("old")
    path.chmod(0o444)
    with pytest.raises(UserError, match="the file is read-only"), writing_file(path):
        pass
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def killed(folder, *lines):
    script = ["import os, pathlib, tempfile", "from tfnmt.atomic import *"]
    script += [f"os.chdir({str(folder)!r})", "tempfile.tempdir = os.getcwd()", *lines]
    assert subprocess.run([sys.executable, "-c", "\n".join(script)], cwd=CHECKOUT).returncode == -9


def test_what_a_killed_job_left_is_removed_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for name in (".mine.partial-12345678.txt", ".out.partial-notes"):
        (tmp_path / name).touch()
    with scratch_folder(tmp_path / "out") as running, writing_file(tmp_path / "a.txt"):
        (running / "text").touch()
        before = set(tmp_path.rglob("*"))
        killed(
            tmp_path,
            "with writing_file('b.txt'), writing_folder('out') as a, temporary_folder() as b:",
            "    (a / 'text').touch(); (b / 'text').touch(); os.kill(os.getpid(), 9)",
        )
        assert set(tmp_path.rglob("*")) > before
        with temporary_folder() as private:
            assert private.stat().st_mode & 0o077 == 0
        assert set(tmp_path.rglob("*")) == before


def test_a_leftover_with_no_lock_goes_when_its_name_is_written_again(tmp_path):
    (tmp_path / ".data.partial-0123abcd").mkdir()
    with writing_folder(tmp_path / "data"):
        pass
    assert list(tmp_path.iterdir()) == [tmp_path / "data"]


def test_a_folder_that_had_stepped_aside_at_a_kill_comes_back(tmp_path):
    with writing_folder(tmp_path / "out") as folder:
        (folder / "old").touch()
    killed(
        tmp_path,
        "pathlib.Path.rename = lambda *paths: (os.rename(*paths), os.kill(os.getpid(), 9))",
        "with writing_folder('out'): pass",
    )
    assert not (tmp_path / "out").exists()
    with scratch_folder(tmp_path / "other"), scratch_folder(tmp_path / "out"):
        pass
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "out", tmp_path / "out" / "old"]
