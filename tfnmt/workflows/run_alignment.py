"""Gives a run the word alignments of its data, which annotations and shortlists are drawn from."""

import shutil
from collections.abc import Sequence

from tfnmt.atomic import writing_folder
from tfnmt.data.prepared import PreparedData
from tfnmt.runs.run import Run


def ensure_alignment(
    run: Run, data: PreparedData, parent: Run | None = None, beam_options: Sequence[str] = ()
) -> None:
    """The folder appears whole or not at all, and a run's data never changes."""
    if run.alignment.exists():
        return
    if (
        parent
        and parent.alignment.exists()
        and parent.manifest["data_fingerprint"] == data.fingerprint
    ):
        with writing_folder(run.alignment) as copy:
            shutil.copytree(parent.alignment, copy, dirs_exist_ok=True)
        return
    from beam_pipelines.align import align_prepared

    align_prepared(data, run.alignment, beam_options)
