"""A training pair as a tf.train.Example, and shards of them. Needs no TensorFlow."""

import functools
import itertools
import os
from dataclasses import dataclass, field, replace
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from tfnmt.data.tfrecord import read_tfrecords
from tfnmt.text.term_flags import FIRST_ENTRY, flag_of


@dataclass(frozen=True, slots=True)
class Record:
    """Each field is the Example's feature of that name. The ids hold neither START nor END."""

    source_text: str
    target_text: str
    source_ids: list[int]
    target_ids: list[int]
    corpus: str = "0"
    tags: list[int] = field(default_factory=list)  # the ids that go before the source's
    term_places: list[int] = field(default_factory=list)  # in `source_ids`
    # For each of those, its term's mark; but none if the dictionary has no translations.
    term_marks: list[int] = field(default_factory=list)

    def with_source(self, ids: list[int], marks: dict[int, int]) -> "Record":
        """`marks` is by position."""
        entries = [mark for mark in marks.values() if mark >= FIRST_ENTRY]
        return replace(self, source_ids=ids, term_places=list(marks), term_marks=entries)

    def flagged_source(self) -> list[int]:
        """The source as a search takes it, but for END."""
        ids = self.source_ids.copy()
        for position, mark in itertools.zip_longest(self.term_places, self.term_marks, fillvalue=1):
            ids[position] += flag_of(mark)
        return self.tags + ids

    def serialize(self) -> bytes:
        example = _example_class()()
        features = example.features.feature
        for name in ("source_text", "target_text", "corpus"):
            features[name].bytes_list.value.append(getattr(self, name).encode())
        for name in ("source_ids", "target_ids", "tags", "term_places"):
            features[name].int64_list.value.extend(getattr(self, name))
        if self.term_marks:  # Other data stays, byte for byte, what stored runs were trained on.
            features["term_marks"].int64_list.value.extend(self.term_marks)
        return example.SerializeToString(deterministic=True)

    @classmethod
    def parse(cls, serialized: bytes) -> "Record":
        """Ignores features that it does not know, and reads absent ones as empty."""
        features = _example_class().FromString(serialized).features.feature
        return cls(
            b"".join(features["source_text"].bytes_list.value).decode(),
            b"".join(features["target_text"].bytes_list.value).decode(),
            features["source_ids"].int64_list.value[:],
            features["target_ids"].int64_list.value[:],
            b"".join(features["corpus"].bytes_list.value).decode(),
            features["tags"].int64_list.value[:],
            features["term_places"].int64_list.value[:],
            features["term_marks"].int64_list.value[:],
        )


def read_shard(path: str | os.PathLike[str]) -> list[Record]:
    return list(map(Record.parse, read_serialized(path)))


def read_serialized(path: str | os.PathLike[str]) -> list[bytes]:
    with open(path, "rb") as stream:
        return list(read_tfrecords(stream, os.fspath(path)))


@functools.cache
def _example_class() -> Any:
    """tf.train.Example's wire format, declared here because TensorFlow takes seconds to import."""
    kinds = descriptor_pb2.FieldDescriptorProto
    one, many = kinds.LABEL_OPTIONAL, kinds.LABEL_REPEATED
    schema = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")

    schema.message_type.add(name="BytesList").field.add(
        name="value", number=1, label=many, type=kinds.TYPE_BYTES
    )
    schema.message_type.add(name="Int64List").field.add(
        name="value", number=1, label=many, type=kinds.TYPE_INT64
    )
    feature = schema.message_type.add(name="Feature")
    feature.field.add(name="bytes_list", number=1, label=one, type_name=".BytesList")
    feature.field.add(name="int64_list", number=3, label=one, type_name=".Int64List")

    features = schema.message_type.add(name="Features")
    entry = features.nested_type.add(name="FeatureEntry", options={"map_entry": True})
    entry.field.add(name="key", number=1, label=one, type=kinds.TYPE_STRING)
    entry.field.add(name="value", number=2, label=one, type_name=".Feature")
    features.field.add(name="feature", number=1, label=many, type_name=".Features.FeatureEntry")
    schema.message_type.add(name="Example").field.add(
        name="features", number=1, label=one, type_name=".Features"
    )

    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))
