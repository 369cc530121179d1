import numpy as np
import pytest

from tfnmt.errors import UserError
from tfnmt.runs import checkpoints
from tfnmt.runs.checkpoints import Checkpoint, CheckpointFolder


def filled(value):
    return Checkpoint({"step": 1}, {"a/b": np.full(1000, value, np.float32)}, {}, {})


@pytest.fixture
def folder(tmp_path):
    folder = CheckpointFolder(tmp_path / "checkpoints")
    for step in (1, 2, 3):
        folder.save(filled(step), step, keep=2)
    return folder


def test_only_the_newest_are_kept_and_numpy_alone_opens_them(folder):
    assert [np.load(path)["weights/a/b"][0] for path in folder.paths()] == [3, 2]


@pytest.mark.parametrize(
    "damage",
    [lambda whole: b"", lambda whole: whole[:2000], lambda w: w[:2000] + b"flip" + w[2004:]],
)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(folder, damage):
    newest, older = folder.paths()
    newest.write_bytes(damage(newest.read_bytes()))
    assert folder.newest().weights["a/b"][0] == 2
    older.write_bytes(damage(older.read_bytes()))
    with pytest.raises(UserError, match="damaged"):
        folder.newest()


def test_a_nan_is_never_saved(folder):
    before = folder.paths()
    with pytest.raises(UserError, match="a/b is not finite"):
        folder.save(filled(np.nan), 4, keep=1)
    assert sorted(folder.folder.iterdir()) == sorted(before)


def test_a_newer_format_is_refused(folder, monkeypatch):
    with monkeypatch.context() as later_release:
        later_release.setattr(checkpoints, "FORMAT_VERSION", 2)
        folder.save(filled(4), 4, keep=2)
    with pytest.raises(UserError, match="upgrade tfnmt"):
        folder.newest()
