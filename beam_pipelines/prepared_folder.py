"""Puts the results of `prepare` together, as `tfnmt.data.prepared` reads them."""

import hashlib
import itertools
import json
from collections import Counter
from pathlib import Path

from beam_pipelines.shards import WrittenShard
from tfnmt.data.dev_set import DevPair
from tfnmt.data.manifest import write_manifest
from tfnmt.data.options import PrepareOptions
from tfnmt.data.prepared import DEV_FILES, FORMAT_VERSION, KIND, CorpusMetadata
from tfnmt.storage.files import Storage
from tfnmt.text.vocabulary import Vocabulary


def write_prepared(
    folder: Path,
    shards: list[WrittenShard],
    corpora: list[CorpusMetadata],
    vocabulary: Vocabulary,
    dev: list[DevPair],
    options: PrepareOptions,
    inputs: str,
    storage: Storage,
) -> None:
    """`inputs` is the fingerprint of all that the data was made from."""
    shards = [shard for shard in shards if shard.pair_count]
    forms = {"masked": options.mask_placeholders, "monolingual": options.monolingual}
    content = [(shard.digest, *corpora[shard.corpus][1:]) for shard in shards]
    fingerprint = fingerprint_of(vocabulary.fingerprint, content, dev, forms)
    listing = []
    for number, shard in enumerate(shards):
        # Named by content: a trainer whose data is replaced under it fails, not mixes the two.
        name = f"train-{fingerprint[:8]}-{number:05}.tfrecord"
        storage.download(shard.path, folder / name)
        listing.append({"file": name, "pairs": shard.pair_count, "corpus": shard.corpus})
    for side, name in enumerate(DEV_FILES):
        (folder / name).write_bytes("".join(f"{pair[side]}\n" for pair in dev).encode())
    vocabulary.save(folder)
    length_counts = sum((shard.length_counts for shard in shards), Counter[int]())
    languages = itertools.groupby(pair.language for pair in dev)
    write_manifest(
        folder,
        KIND,
        FORMAT_VERSION,
        fingerprint=fingerprint,
        inputs_fingerprint=inputs,
        vocabulary_fingerprint=vocabulary.fingerprint,
        corpora=[metadata._asdict() for metadata in corpora],
        shards=listing,
        dev_languages=[(language, len(list(pairs))) for language, pairs in languages],
        longest_source=max(shard.longest_source for shard in shards),
        length_counts=dict(sorted(length_counts.items())),
        **forms,
    )


def fingerprint_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
