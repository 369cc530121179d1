import dataclasses
import itertools
import threading
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

from tfnmt.config.options import Training
from tfnmt.data.prepared import CorpusMetadata, Shard
from tfnmt.data.records import Record, read_shard
from tfnmt.data.tfrecord import frame_tfrecord
from tfnmt.errors import UserError
from tfnmt.text.special_ids import END, START
from tfnmt.text.term_flags import flag_of
from tfnmt.training.input.batches import BatchStream, Position
from tfnmt.training.input.mixing import Mixture, Worker


@pytest.fixture
def records(sample_data):
    return read_shard(sample_data.shards[0].path)[:150]


@pytest.fixture
def three_shards(sample_data, records, tmp_path):
    shards = [tmp_path / f"{number}.tfrecord" for number in range(3)]
    for number, shard in enumerate(shards):
        with tf.io.TFRecordWriter(str(shard)) as writer:
            for record in records[number::3]:
                writer.write(record.serialize())
    return dataclasses.replace(sample_data, shards=[Shard(path, 50) for path in shards])


def epoch_pairs(stream, epoch):
    """Unpacks the rows, and checks their features on the way."""
    pairs = []
    for streamed in stream.starting_at(Position(epoch)):
        if streamed.following.round > epoch:
            return pairs
        source, target, labels, _ = streamed.batch
        assert streamed.strength == target["segments"].any(axis=1).mean()
        for row in range(len(labels)):
            for segment in range(1, target["segments"][row].max() + 1):
                left, right = source["segments"][row] == segment, target["segments"][row] == segment
                assert source["positions"][row, left].tolist() == list(range(left.sum()))
                assert target["positions"][row, right].tolist() == list(range(right.sum()))
                *source_ids, end = (source["ids"] + flag_of(source["terms"]))[row, left].tolist()
                start, *target_ids = target["ids"][row, right].tolist()
                assert (start, end) == (START, END)
                assert labels[row, right].tolist() == [*target_ids, END]
                pairs.append((source_ids, target_ids))


@pytest.mark.parametrize("packed", [True, False])
def test_each_epoch_holds_every_pair_once_in_a_new_order(three_shards, records, packed):
    stream = BatchStream(three_shards, Training(batch_tokens=200), packed, portions=2)
    first, second = epoch_pairs(stream, 0), epoch_pairs(stream, 1)
    assert sorted(first) == sorted(second) == sorted((r.source_ids, r.target_ids) for r in records)
    assert first != second
    assert all(rows % 2 == 0 for rows in stream.shapes.values())


@pytest.mark.parametrize("translated", [False, True])
def test_tags_and_terms_come_as_a_record_gives_them(sample_data, records, tmp_path, translated):
    records = [
        dataclasses.replace(
            r,
            tags=[7, 8][: n % 3],
            term_places=[0, len(r.source_ids) - 1][n % 4 :],
            term_marks=[2 + n, 9][n % 4 :] * translated,
        )
        for n, r in enumerate(records)
    ]
    (tmp_path / "shard").write_bytes(b"".join(frame_tfrecord(r.serialize()) for r in records))
    data = dataclasses.replace(sample_data, shards=[Shard(tmp_path / "shard", len(records))])
    vocabulary = dataclasses.replace(data.vocabulary, translations=("a",) * translated)
    data = dataclasses.replace(data, vocabulary=vocabulary)
    found = epoch_pairs(BatchStream(data, Training(row_lengths=(64,)), True, 1), 0)
    assert sorted(found) == sorted((r.flagged_source(), r.target_ids) for r in records)


def test_rounds_are_built_on_a_thread_that_passes_errors_on_and_ends_with_the_stream(three_shards):
    before = set(threading.enumerate())
    batches = BatchStream(three_shards, Training(), True, 1).starting_at(Position())
    next(batches)
    (thread,) = set(threading.enumerate()) - before
    batches.close()
    assert not thread.is_alive()

    three_shards.shards[1].path.write_bytes(b"not a record")
    with pytest.raises(UserError, match="is damaged"):
        next(BatchStream(three_shards, Training(), True, 1).starting_at(Position()))
    assert set(threading.enumerate()) <= before


def test_subword_sampling_varies_the_pieces_and_keeps_every_text(three_shards, records):
    stream = BatchStream(three_shards, Training(subword_sampling=0.5), True, 1)
    first, second = epoch_pairs(stream, 0), epoch_pairs(stream, 1)
    decode = three_shards.vocabulary.source.decode
    texts = sorted((record.source_text, record.target_text) for record in records)
    assert sorted((decode(source), decode(target)) for source, target in first) == texts
    assert sorted(first) != sorted(second)


def test_the_stream_goes_on_alike_from_every_position(three_shards):
    def take(count, position):
        options = Training(batch_tokens=300, subword_sampling=0.1)
        stream = BatchStream(three_shards, options, True, 1)
        return list(itertools.islice(stream.starting_at(position), count))

    whole = take(24, Position())
    assert whole[-3].following.round > 0
    for index, streamed in enumerate(whole[:-2]):
        np.testing.assert_equal(take(2, streamed.following), whole[index + 1 : index + 3])


def texts_of(data, rounds=1, temperature=1.0, worker=(0, 1)):
    mixture = Mixture(data, temperature, 1, Worker(*worker), None)
    drawn = itertools.chain.from_iterable(map(mixture.round, range(rounds)))
    return [Record.parse(record).source_text for record, *_ in drawn]


@pytest.mark.parametrize("workers", [2, 3, 4])
def test_workers_share_out_the_pairs_with_none_left_and_none_twice(three_shards, records, workers):
    shares = [texts_of(three_shards, worker=(number, workers)) for number in range(workers)]
    assert sorted(itertools.chain(*shares)) == sorted(record.source_text for record in records)
    assert all(shares)


@pytest.mark.parametrize(
    ("weights", "temperature", "share"),
    [((None, None), 1, 1 / 3), ((None, None), 2, 1 / (1 + 2**0.5)), ((3, None), 1, 3 / 4)],
)
def test_corpora_mix_by_weight_or_size_and_each_is_gone_through_evenly(
    three_shards, records, weights, temperature, share
):
    data = dataclasses.replace(
        three_shards,
        shards=[shard._replace(corpus=min(n, 1)) for n, shard in enumerate(three_shards.shards)],
        corpora=[CorpusMetadata(weight=weight) for weight in weights],
    )
    counts = Counter(texts_of(data, 7, temperature))
    small = [counts.pop(record.source_text) for record in records[::3]]
    assert sum(small) / (sum(small) + counts.total()) == pytest.approx(share, abs=0.005)
    assert max(small) - min(small) <= 1 and max(counts.values()) - min(counts.values()) <= 1


@pytest.mark.parametrize("sizes", [(50, 50, 50), (50, 7, 50), (3,), (1, 1), (9, 8, 7, 6, 5)])
@pytest.mark.parametrize("workers", [1, 2, 3, 4, 7])
def test_workers_in_step_see_every_pair_equally_often(sample_data, monkeypatch, sizes, workers):
    shards = [Shard(number, size) for number, size in enumerate(sizes)]
    pairs = [[(number, n) for n in range(size)] for number, size in enumerate(sizes)]
    monkeypatch.setattr("tfnmt.training.input.mixing.read_serialized", pairs.__getitem__)
    data, seen = dataclasses.replace(sample_data, shards=shards), Counter()
    for number in range(workers):
        mixture = Mixture(data, 1, 1, Worker(number, workers), None)
        stream = itertools.chain.from_iterable(map(mixture.round, itertools.count()))
        seen.update(pair for pair, *_ in itertools.islice(stream, 2 * sum(sizes)))
    assert seen == dict.fromkeys(itertools.chain(*pairs), 2 * workers)
