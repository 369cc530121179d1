"""Runs that are kept in a bucket. Each machine is a working folder of its own."""

import contextlib
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import tfnmt
from tests.support.s3_server import KEY_ID, SECRET
from tests.support.training import QUICK, TINY_TRANSFORMER, bind_arguments
from tfnmt.commands.main import main
from tfnmt.errors import UserError
from tfnmt.runs.checkpoints import Checkpoint, CheckpointFolder
from tfnmt.runs.mirror import RunMirror


class Machine:
    """Saves as a trainer does, without training."""

    def __init__(self, bucket, home):
        self.url, self.home = f"{bucket.url}/run", home
        self.start()

    def start(self):
        self.mirror = RunMirror(self.url)
        self.mirror.folder = self.folder = self.home / self.mirror.folder
        self.mirror.pull()
        self.checkpoints = CheckpointFolder(self.folder / "checkpoints")
        self.checkpoints.after_save = self.mirror.push
        return self

    def save(self, step, size=4):
        if not self.folder.exists():
            self.folder.mkdir(parents=True)
            (self.folder / "run.json").write_text('{"format_version": 1}')
        weights = {"w": np.zeros(size, np.float32)}
        self.checkpoints.save(Checkpoint({"step": step}, weights, {}, {}), step, keep=1)

    @property
    def steps(self):
        return [int(path.stem.removeprefix("step-")) for path in self.checkpoints.paths()]


def test_a_run_goes_to_another_machine_and_back_and_only_changes_travel(bucket, tmp_path):
    first = Machine(bucket, tmp_path / "a")
    first.save(1)
    bucket.put("run/notes.txt", b"mine")
    bucket.requests.clear()
    first.save(2)
    second = Machine(bucket, tmp_path / "b")
    assert second.steps == [2]
    second.save(3)
    assert first.start().steps == [3]
    assert [method for method, path, *_ in bucket.requests if "run.json" in path] == ["HEAD", "GET"]
    names = {"run.json", "uploads.json", "notes.txt", "checkpoints/step-00000003.npz"}
    assert bucket.contents().keys() == {f"run/{name}" for name in names}


@pytest.mark.parametrize("last_request", ["partNumber=2", "alignment/b", "commit"])
def test_an_upload_that_broke_off_is_not_taken(bucket, tmp_path, last_request):
    first = Machine(bucket, tmp_path / "a")
    first.save(1)
    (first.folder / "alignment").mkdir()
    for name in "ab":
        (first.folder / "alignment" / name).write_text(name)
    bucket.requests.clear()

    def dies_at(method, path):
        if last_request != "commit":
            return last_request in path
        sent = any("step-" in earlier for _, earlier, *_ in bucket.requests)
        return sent and method == "PUT" and "uploads.json" in path

    bucket.dies_at = dies_at
    with pytest.raises(UserError, match=r"does not answer\. The run is whole in"):
        first.save(2, size=2_200_000 if "part" in last_request else 4)  # boto3's parts are 8 MiB
    bucket.revive()
    second = Machine(bucket, tmp_path / "b")
    assert second.steps == [1] and not (second.folder / "alignment").exists()
    assert first.start().checkpoints.newest().metadata["step"] == 2
    first.save(3)
    assert second.start().steps == [3] and len(list(second.folder.glob("alignment/*"))) == 2


def test_of_two_trainers_the_overtaken_one_stops_and_later_follows(bucket, tmp_path):
    first = Machine(bucket, tmp_path / "a")
    first.save(1)
    Machine(bucket, tmp_path / "b").save(2)
    before = bucket.contents()
    with pytest.raises(UserError, match="another trainer has taken over"):
        first.save(9)
    assert bucket.contents() == before
    assert first.start().steps == [2]


def test_a_run_copied_by_hand_goes_on_and_another_folder_is_refused(bucket, tmp_path):
    bucket.put("run/notes.txt", b"mine")
    with pytest.raises(UserError, match="is not a run folder"):
        Machine(bucket, tmp_path)
    bucket.put("run/run.json", b'{"format_version": 1}')
    bucket.put("run/checkpoints/step-00000005.npz", b"")
    bucket.put("run/../../../outside", b"")
    assert Machine(bucket, tmp_path / "a").steps == [5]
    assert not list(tmp_path.rglob("outside"))


@contextlib.contextmanager
def rented_machine(folder):
    folder.mkdir()
    with contextlib.chdir(folder):
        yield
    shutil.rmtree(folder)


@pytest.mark.slow
def test_a_run_that_moves_ends_with_the_weights_of_one_that_stays(
    bucket, only_options, sample_data, tmp_path, capsys
):
    import keras

    class Stop(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs=None):
            if batch == 2:
                signal.raise_signal(signal.SIGINT)

    recipe = [*TINY_TRANSFORMER, *QUICK]
    settings = {"bind": recipe, "steps": 6, "export": False}
    data, url = bucket.put_folder("data", sample_data.folder), f"{bucket.url}/run"
    with rented_machine(tmp_path / "a"), pytest.raises(KeyboardInterrupt):
        tfnmt.Run.train(
            data=data, folder=url, callbacks=[Stop()], beam_options=only_options, **settings
        )
    assert "run/checkpoints/step-00000003.npz" in (stopped := bucket.contents("run/"))
    with rented_machine(tmp_path / "b"):
        other = bind_arguments("Transformer.dropout = 0.3")
        assert main(["train", "--run", url, *other, "--", *only_options]) == 1
        assert "another recipe" in capsys.readouterr().err and bucket.contents("run/") == stopped
        tfnmt.Run.train(folder=Path(url), export=False, beam_options=only_options)
        stored = [*bucket.contents("run/").values()]
        stored += [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert not any(key.encode() in file for file in stored for key in (KEY_ID, SECRET))
    assert not bucket.contents("run/data/")
    expected = tfnmt.Run.train(data=sample_data.folder, folder=tmp_path / "local", **settings)
    with rented_machine(tmp_path / "c"):
        moved = tfnmt.Run(url, only_options)
        np.testing.assert_equal(moved.weights(), expected.weights())
        np.testing.assert_equal(moved.checkpoints.newest()[1:], expected.checkpoints.newest()[1:])


@pytest.mark.slow
def test_the_same_fine_tuning_command_goes_on_elsewhere(bucket, sample_data, tmp_path):
    data, base, tuned = (
        bucket.put_folder("data", sample_data.folder),
        *(f"{bucket.url}/{name}" for name in ("base", "tuned")),
    )
    with rented_machine(tmp_path / "a"):
        recipe = [*TINY_TRANSFORMER, *QUICK]
        tfnmt.Run.train(bind=recipe, data=data, folder=base, steps=1, export=False)
    for steps in (1, 2):
        with rented_machine(tmp_path / str(steps)):
            tfnmt.Run.train(init_from=base, folder=tuned, steps=steps, export=False)
    assert {name.removeprefix("tuned/checkpoints/") for name in bucket.contents("tuned/")} >= {
        "step-00000001.npz",
        "step-00000002.npz",
    }
