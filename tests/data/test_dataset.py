import dataclasses

import keras
import numpy as np
import pytest

from tests.support.small_models import small_model
from tfnmt.data.prepared import CorpusMetadata, Shard
from tfnmt.data.records import Record, read_shard
from tfnmt.data.tfrecord import frame_tfrecord
from tfnmt.errors import UserError
from tfnmt.text.special_ids import END, START, TERM_FLAG


def pairs_of(dataset):
    """Each row's source and target, once its layout is checked."""
    pairs = []
    for inputs, labels, weights in dataset.as_numpy_iterator():
        np.testing.assert_array_equal(weights, labels > 0)
        for rows in zip(inputs["source_ids"], inputs["target_ids"], labels, strict=True):
            source, target, label = (np.trim_zeros(row, "b").tolist() for row in rows)
            assert (source[-1], target[0], label) == (END, START, [*target[1:], END])
            pairs.append((source[:-1], target[1:]))
    return pairs


def test_an_epoch_has_each_pair_once_in_a_new_order(sample_data):
    records = [record for shard in sample_data.shards for record in read_shard(shard.path)]
    dataset = sample_data.dataset(100, seed=1)
    first, second = pairs_of(dataset), pairs_of(dataset)
    assert sorted(first) == sorted(second) == sorted((r.source_ids, r.target_ids) for r in records)
    assert first != second and first == pairs_of(sample_data.dataset(100, seed=1))
    assert len(dataset) == -(-len(records) // 100)


def test_corpora_are_interleaved_and_keep_their_tags_and_terms(sample_data, tmp_path):
    shards = [Shard(tmp_path / str(corpus), 400, corpus) for corpus in (0, 1)]
    for shard in shards:
        record = Record("a", "b", [5, 6], [7], "0", [10 + shard.corpus], [1])
        shard.path.write_bytes(frame_tfrecord(record.serialize()) * shard.pairs)
    data = dataclasses.replace(sample_data, shards=shards, corpora=[CorpusMetadata()] * 2)
    sources = {tuple(source) for source, _ in pairs_of(data.dataset(2, seed=1).take(20))}
    assert sources == {(10, 5, 6 + TERM_FLAG), (11, 5, 6 + TERM_FLAG)}


def test_the_dev_split_holds_the_dev_pairs(sample_data):
    pairs, vocabulary = pairs_of(sample_data.dataset(split="dev")), sample_data.vocabulary
    texts = [(vocabulary.source.decode(s), vocabulary.target.decode(t)) for s, t in pairs]
    assert sorted(texts) == sorted(pair[:2] for pair in sample_data.dev_pairs())


@pytest.mark.parametrize("arguments", [{"split": "test"}, {"batch_size": 0}])
def test_a_wrong_argument_is_echoed(sample_data, arguments):
    with pytest.raises(UserError, match=f"received {next(iter(arguments.values()))!r}"):
        sample_data.dataset(**arguments)


def test_keras_trains_a_model_on_it(sample_data):
    model = small_model("transformer", sample_data.vocabulary.target.pieces, decoder_layers=1)
    model.compile(keras.optimizers.SGD(0.5))
    train, dev = sample_data.dataset(16, seed=1).take(30), sample_data.dataset(1000, "dev")
    before = model.evaluate(dev, verbose=0)
    history = model.fit(train, validation_data=dev, shuffle=False, verbose=0)
    assert history.history["val_loss"][0] < before - 1
