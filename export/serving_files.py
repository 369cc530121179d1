"""What stock TF Serving needs beside the graph: warm-up requests, configs and a command line."""

import json
import shlex
from pathlib import Path

import tensorflow as tf

from tfnmt.runtime.backends.saved_model_folder import BATCHING_CONFIG, EXTRA_FOLDER, MODEL_CONFIG
from tfnmt.runtime.export_metadata import ExportMetadata

MODEL_NAME = "tfnmt"
IMAGE = "tensorflow/serving:2.20.0"
WARMUP_FILE = f"{EXTRA_FOLDER}/tf_serving_warmup_requests"
# The server would end a REST request after 30 seconds, and one text at the limit takes minutes.
# Zero is no way out: the batcher reads it as 36 minutes. This is the most that the flag holds.
_REST_TIMEOUT_MS = 2**31 - 1
_MOUNT = f"/models/{MODEL_NAME}"
# Not a dev sentence: an export may go to people who must not see the corpus.
_SAMPLE_TEXT = "Hello, world."

_CONFIGS = {
    MODEL_CONFIG: f"""\
model_config_list {{
  config {{
    name: "{MODEL_NAME}"
    base_path: "{_MOUNT}"
    model_platform: "tensorflow"
  }}
}}
""",
    BATCHING_CONFIG: """\
# Also the most texts in one request. The graph sorts them and searches a few at a time.
max_batch_size { value: 1024 }
batch_timeout_micros { value: 2000 }
max_enqueued_batches { value: 64 }
# Leave enable_large_batch_splitting off: it cannot rejoin n-best lists of different widths.
# Unless num_batch_threads is set, there is one for each core.
""",
}


def write_missing_configs(base: Path) -> None:
    """Leaves a config that is already there alone: its owner may have tuned it."""
    for name, content in _CONFIGS.items():
        if not (base / name).exists():
            (base / name).write_text(content, encoding="utf-8")


def write_warmup_requests(
    version: Path, inputs: dict[str, list[str]], metadata: ExportMetadata
) -> None:
    """One request for each signature, so that no client waits for its graph to be optimised."""
    values = {
        "text": _SAMPLE_TEXT,
        "to": next(iter(metadata.languages), ""),
        "glossary": "world\tworld",
        "matches": f"{_SAMPLE_TEXT}\t{_SAMPLE_TEXT}",
        "beam": metadata.search.beam,
        "n_best": metadata.search.beam,
    }
    (version / EXTRA_FOLDER).mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(version / WARMUP_FILE)) as writer:
        for signature, names in inputs.items():
            writer.write(_prediction_log(signature, {name: [values[name]] for name in names}))


def serving_commands(base: Path, languages: tuple[str, ...] = ()) -> tuple[str, str]:
    """Shell lines that serve the base folder to this machine, and that query it."""
    docker = [
        *("docker", "run", "--rm", "-p", "127.0.0.1:8501:8501"),
        *("-v", f"{base.resolve()}:{_MOUNT}:ro", IMAGE),
        f"--model_config_file={_MOUNT}/{MODEL_CONFIG}",
        f"--rest_api_timeout_in_ms={_REST_TIMEOUT_MS}",
        "--tensorflow_intra_op_parallelism=1",
        "--enable_batching",
        f"--batching_parameters_file={_MOUNT}/{BATCHING_CONFIG}",
    ]
    instance = {"text": _SAMPLE_TEXT, "to": languages[0]} if len(languages) > 1 else _SAMPLE_TEXT
    body = json.dumps({"instances": [instance]})
    curl = ["curl", "-d", body, f"http://localhost:8501/v1/models/{MODEL_NAME}:predict"]
    return shlex.join(docker), shlex.join(curl)


def _prediction_log(signature: str, inputs: dict[str, list]) -> bytes:
    # Four nested messages of tensorflow_serving/apis, by field number. The package that defines
    # them would tie us to its releases of TensorFlow and protobuf.
    model_spec = _field(1, MODEL_NAME.encode()) + _field(3, signature.encode())
    request = _field(1, model_spec)
    for name, values in inputs.items():
        tensor = tf.make_tensor_proto(values).SerializeToString()
        request += _field(2, _field(1, name.encode()) + _field(2, tensor))
    return _field(6, _field(1, request))  # PredictionLog.predict_log.request


def _field(number: int, content: bytes) -> bytes:
    """A length-delimited protobuf field."""
    header = [number << 3 | 2]
    length = len(content)
    while length >= 0x80:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*header, length]) + content
