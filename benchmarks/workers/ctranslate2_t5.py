"""Translates with a T5 model as CTranslate2's guide does: int8, with Transformers' tokenizer.

Its arguments are the model's name and the task prefix. It maps a JSON list of lines to another.
"""

import json
import sys
import tempfile

import ctranslate2
from ctranslate2.converters import TransformersConverter
from transformers import AutoTokenizer


def main(model: str, prefix: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(model)
    sources = tokenizer([prefix + line for line in json.load(sys.stdin)]).input_ids
    with tempfile.TemporaryDirectory() as folder:
        TransformersConverter(model).convert(folder, quantization="int8", force=True)
        translator = ctranslate2.Translator(folder, intra_threads=1)
    results = translator.translate_batch(
        list(map(tokenizer.convert_ids_to_tokens, sources)), beam_size=4, max_batch_size=32
    )
    targets = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
    json.dump(tokenizer.batch_decode(targets, skip_special_tokens=True), sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
