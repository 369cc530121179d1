import random

import apache_beam as beam
import pytest

from beam_pipelines.regroup import Regroup
from beam_pipelines.workspace import open_workspace


def block_of(number, count):
    draw = random.Random(number)
    items = [draw.randbytes(100) for _ in range(200)]
    return number, [items[bucket::count] for bucket in range(count)]


def regrouped(workspace, count):
    with workspace.pipeline() as pipeline:
        _ = (
            pipeline
            | beam.Create(range(count))
            | beam.Map(block_of, count)
            | Regroup(workspace, "items", count)
            | beam.Map(lambda group: workspace.store(f"result-{group[0]}", sorted(group[1])))
        )


@pytest.mark.parametrize("count", [3, 7])
def test_no_more_is_fetched_than_was_written(bucket, tmp_path, monkeypatch, count):
    monkeypatch.setattr("beam_pipelines.regroup.ONE_STEP_BUCKETS", 3)
    with open_workspace(tmp_path / "out", [f"--temp_location={bucket.url}/tmp"]) as workspace:
        regrouped(workspace, count)
        own = [request for request in bucket.requests if "regroup" in request[1]]
        results = [workspace.load(f"result-{n}") for n in range(count)]
    blocks = [block_of(number, count)[1] for number in range(count)]
    assert results == [sorted(sum(own, [])) for own in zip(*blocks, strict=True)]  # noqa: RUF017
    written, fetched = (sum(request[side] for request in own) for side in (2, 3))
    assert count * 20_000 < fetched <= written < 2.2 * count * 20_000


def test_the_files_grow_slower_than_the_square_of_the_corpus(tmp_path):
    with open_workspace(tmp_path / "out", []) as workspace:
        regrouped(workspace, 64)
        assert len(list(tmp_path.glob("*/regroup-*"))) == 2 * 64 * 8
