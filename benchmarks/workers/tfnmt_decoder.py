"""Translates with tfnmt.Translator."""

from collections.abc import Iterable

import numpy as np

from benchmarks.workers.protocol import Channel, serve_translations
from tfnmt.runtime.translator import Translator
from tfnmt.text.special_ids import END


def main() -> None:
    channel = Channel()
    settings = channel.settings
    translator = Translator(
        settings["model"],
        settings["beam"],
        threads=settings["threads"],
        batch_size=settings["batch_size"],
    )

    def translate(lines: list[str]) -> Iterable[str]:
        if settings.get("one_at_a_time"):
            return [translator.translate([line])[0] for line in lines]
        return translator.stream(lines, live=False)

    def output_lengths(lines: list[str]) -> list[int]:
        from tfnmt.runtime.backends.tflite_model import TfliteModel

        model = TfliteModel(settings["model"])
        sources = (np.array([[*model.vocabulary.source.encode(line), END]]) for line in lines)
        best = (model.search(source, settings["beam"], 1)[0][0, 0] for source in sources)
        return [int(np.sum(ids > END)) for ids in best]

    serve_translations(channel, translate, output_lengths)


if __name__ == "__main__":
    main()
