"""A run without the pieces that its user's languages have no use for."""

import dataclasses
import functools
from collections.abc import Iterable

from tfnmt.errors import UserError
from tfnmt.runs.checkpoints import Arrays
from tfnmt.runs.run import PIECE_TABLES, Run
from tfnmt.text.special_ids import END
from tfnmt.text.tokenizers.private_pieces import without_pieces
from tfnmt.text.tokenizers.tokenizer import Tokenizer
from tfnmt.text.vocabulary import Vocabulary


class TrimmedRun(Run):
    """Keeps the pieces of `lines`, and every single character, so that it still spells any word."""

    def __init__(self, run: Run, lines: Iterable[str]) -> None:
        super().__init__(run.folder)
        if not run.profile.pretrained:
            raise UserError(f"{run.folder} learnt its own vocabulary, which has nothing to trim")
        self._whole = whole = run.vocabulary
        sides, self._used = {whole.source, whole.target}, set[str]()
        for line in lines:
            for side in sides:
                self._used.update(map(side.pieces.__getitem__, side.encode(line)))
        if not self._used:
            raise UserError("the text to trim the vocabulary to is empty")
        self._used.update(" ".join(whole.prefixes).split(" "))

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        source, target = map(self._trimmed, (self._whole.source, self._whole.target))
        return dataclasses.replace(self._whole, source=source, target=target)

    def weights(self) -> Arrays:
        weights = super().weights()
        for name in PIECE_TABLES.keys() & weights.keys():
            old, new = (
                v.source if PIECE_TABLES[name] else v.target for v in (self._whole, self.vocabulary)
            )
            weights[name] = weights[name][[old.ids[piece] for piece in new.pieces]]
        return weights

    def _trimmed(self, tokenizer: Tokenizer) -> Tokenizer:
        pieces = list(zip(tokenizer.pieces, tokenizer.surfaces, strict=True))[END + 1 :]
        longer = {p for p, surface in pieces if len(surface.decode(errors="ignore").strip()) > 1}
        return without_pieces(tokenizer, longer - self._used)
