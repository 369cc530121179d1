"""Stores a stream of pairs as blocks that workers can take one at a time.

This step is not parallel: only counting from the start says which lines belong together.
"""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from beam_pipelines.workspace import Workspace
from tfnmt.errors import UserError
from tfnmt.text.parallel import Pair

MAX_PAIRS = 100_000_000
BLOCK_PAIRS = 50_000
_BLOCK_CHARACTERS = 16_000_000


@dataclass
class Blocks:
    names: list[str] = field(default_factory=list)  # in the workspace; each a list of pairs
    pair_count: int = 0
    character_count: int = 0
    digest: str = ""  # of the text, whatever its encoding, line ends and compression


def write_blocks(pairs: Iterable[Pair], workspace: Workspace) -> Blocks:
    blocks, digest = Blocks(), hashlib.sha256()
    for block in _batched(pairs):
        text = "".join(f"{source}\n{target}\n" for source, target in block)
        digest.update(text.encode())
        blocks.pair_count += len(block)
        blocks.character_count += len(text)
        if blocks.pair_count > MAX_PAIRS:
            raise UserError(f"the corpus has more than the limit of {MAX_PAIRS:,} pairs")
        blocks.names.append(workspace.store(f"block-{len(blocks.names)}", block))
    blocks.digest = digest.hexdigest()
    return blocks


def _batched(pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
    block, characters = [], 0
    for pair in pairs:
        block.append(pair)
        characters += len(pair[0]) + len(pair[1])
        if len(block) == BLOCK_PAIRS or characters >= _BLOCK_CHARACTERS:
            yield block
            block, characters = [], 0
    if block:
        yield block
