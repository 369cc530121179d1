"""Translates with a .tflite file, using only LiteRT and SentencePiece, as a phone's client would.

Usage: tflite_client.py MODEL SENTENCE...
"""

import json
import sys
import unicodedata
import zipfile

import numpy as np
import sentencepiece
from ai_edge_litert.interpreter import Interpreter

END = 3

path, *sentences = sys.argv[1:]
with zipfile.ZipFile(path) as files:
    metadata = json.loads(files.read("tfnmt.json"))
    source, target = (
        sentencepiece.SentencePieceProcessor(model_proto=files.read(metadata[side]))
        for side in ("source", "target")
    )
search = Interpreter(path).get_signature_runner("beam")
settings = {
    "beam": np.array([max(metadata["search"]["beam"], 2)], np.int32),
    "n_best": np.ones(1, np.int32),
}

for sentence in sentences:
    text = " ".join(unicodedata.normalize("NFC", sentence).split())
    source_ids = np.array([[*source.encode(text), END]], np.int32)
    best = search(source_ids=source_ids, **settings)["ids"][0, 0]
    print(target.decode([int(piece) for piece in best if piece > END]))
