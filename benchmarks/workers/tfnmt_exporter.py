"""Writes a run, or a base-size Transformer with random weights, in the forms that get timed."""

import dataclasses
import functools
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from benchmarks.workers.protocol import Channel, Message
from tfnmt.atomic import writing_file, writing_folder
from tfnmt.quiet import start_tensorflow
from tfnmt.runs.run import Run
from tfnmt.search.options import SearchOptions
from tfnmt.text.lines import read_lines
from tfnmt.text.normalize import normalize
from tfnmt.text.rules.profile import CorpusProfile
from tfnmt.text.special_ids import END
from tfnmt.text.tokenizers.learn_wordpieces import learn_wordpieces
from tfnmt.text.vocabulary import Vocabulary


def random_run(base: Message) -> Any:
    """What the exports need of a run. Every search on it takes base["steps"] steps."""
    import keras

    from tfnmt.layers.embeddings import VocabularySizes
    from tfnmt.models.transformer import Transformer

    lines = (normalize(line) for path in base["text"] for line in read_lines(path))
    size = base["pieces"]
    pieces = learn_wordpieces(Counter(word for line in lines for word in line.split(" ")), size)
    if pieces.size != size:
        raise ValueError(f"the corpus gives only {pieces.size} of {size} pieces")
    keras.utils.set_random_seed(1)
    model = Transformer(VocabularySizes(size, size, True), **base["model"])
    table = model.embeddings.output_table.numpy()
    table[: END + 1] = 0  # A logit of 0 is never among the best of so many, so nothing ends early.
    model.embeddings.output_table.assign(table)
    return SimpleNamespace(
        load_model=lambda: model,
        vocabulary=Vocabulary(pieces, pieces),
        search=SearchOptions(prune_margin=None, length_ratio=0, length_margin=base["steps"]),
        max_source_length=100,
        profile=CorpusProfile.of_tokenizer(pieces),
    )


def write(run: Any, form: str, out: Path) -> None:
    from benchmarks.opennmt_files import write_opennmt_weights
    from export.ctranslate2_model import write_ctranslate2
    from export.saved_model import adding_version, write_saved_model
    from export.tflite import write_tflite
    from tfnmt.runtime.graph.text_graph import TextGraph
    from tfnmt.workflows.exporting import export_run

    if form == "int8.tflite":
        with writing_file(out) as temporary:
            write_tflite(run, temporary)
    elif form == "recipe.tflite":
        export_run(run, "tflite", out, shortlist=run.bindings["Export"]["shortlist"])
    elif form == "saved_model":
        graph = TextGraph(run.load_model(), run)
        with adding_version(out) as version:
            write_saved_model(graph, version)
    else:
        writers: dict[str, Any] = {
            "ctranslate2_int8": functools.partial(write_ctranslate2, int8=True),
            "ctranslate2_float": functools.partial(write_ctranslate2, int8=False),
            "opennmt_weights": write_opennmt_weights,
        }
        with writing_folder(out) as temporary:
            writers[form](run, temporary)


class RunAtBeam(Run):
    """A run whose exports are built for the benchmark's beam, whatever its recipe chose."""

    beam = SearchOptions().beam

    @property
    def search(self) -> SearchOptions:
        return dataclasses.replace(super().search, beam=self.beam)


def main() -> None:
    channel = Channel()
    settings = channel.settings
    # Last on the path: it only supplies CTranslate2's converter where the extra is not installed.
    sys.path += settings["peer_packages"]
    start_tensorflow()
    RunAtBeam.beam = settings["beam"]
    run = random_run(settings["base"]) if "base" in settings else RunAtBeam.open(settings["run"])
    for form in settings["forms"]:
        write(run, form, Path(settings["folder"], form))
    channel.reply({})


if __name__ == "__main__":
    main()
