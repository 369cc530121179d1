import pytest

from tfnmt.data.records import Record, read_shard
from tfnmt.data.tfrecord import frame_tfrecord
from tfnmt.errors import UserError
from tfnmt.quiet import start_tensorflow

RECORDS = [Record("Hi 🦊", "你好", [4, 300, 70_000], [5], "news"), Record("", "b", [], [6])]


@pytest.fixture
def shard(tmp_path):
    path = tmp_path / "shard.tfrecord"
    path.write_bytes(b"".join(frame_tfrecord(record.serialize()) for record in RECORDS))
    return path


def test_tensorflow_reads_our_records_and_we_read_its(shard, tmp_path):
    start_tensorflow()
    import tensorflow as tf

    examples = [tf.train.Example.FromString(r.numpy()) for r in tf.data.TFRecordDataset(str(shard))]
    features = examples[0].features.feature
    assert features["source_ids"].int64_list.value == [4, 300, 70_000]
    assert features["target_text"].bytes_list.value == ["你好".encode()]

    features["from_a_later_release"].float_list.value.append(0.5)
    with tf.io.TFRecordWriter(str(tmp_path / "theirs")) as writer:
        for example in examples:
            writer.write(example.SerializeToString())
    assert read_shard(tmp_path / "theirs") == RECORDS


def test_a_changed_byte_or_a_cut_is_noticed_anywhere(shard):
    whole = shard.read_bytes()
    changed = [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in range(len(whole))]
    for damaged in [*changed, whole[:5], whole[:-1]]:
        shard.write_bytes(damaged)
        with pytest.raises(UserError, match="damaged"):
            read_shard(shard)
