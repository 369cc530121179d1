"""Checks that a SavedModel uses only what stock TF Serving 2.20 has."""

from importlib import resources
from pathlib import Path

from tensorflow.core.protobuf import saved_model_pb2

from tfnmt.errors import UserError
from tfnmt.runtime.backends.saved_model_folder import GRAPH_FILE


def check_serving_ops(version: Path) -> None:
    """Raises UserError, naming every op and attribute that the server would not know.

    TensorFlow saves no attribute that has its default value, so any newer one left is in use.
    """
    known = serving_ops()
    saved = saved_model_pb2.SavedModel.FromString((version / GRAPH_FILE).read_bytes())
    graph = saved.meta_graphs[0].graph_def
    functions = {function.signature.name for function in graph.library.function}
    nodes = [*graph.node, *(n for function in graph.library.function for n in function.node_def)]
    missing = set()
    for node in nodes:
        if "_XlaMustCompile" in node.attr and node.attr["_XlaMustCompile"].b:
            missing.add("XLA compilation (jit_compile)")
        if node.op in known:
            # Attributes with an underscore are hints, which a reader may ignore.
            unknown = (a for a in node.attr if a not in known[node.op] and not a.startswith("_"))
            missing.update(f"the attribute {attribute} of {node.op}" for attribute in unknown)
        elif node.op not in functions:
            missing.add(f"the op {node.op}")
    if missing:
        raise UserError(
            f"stock TF Serving 2.20 cannot run this model: it lacks {', '.join(sorted(missing))}"
        )


def serving_ops() -> dict[str, set[str]]:
    """The attributes of each op that the server has."""
    table = resources.files("export").joinpath("serving_ops.txt").read_text(encoding="utf-8")
    rows = (line.split() for line in table.splitlines() if not line.startswith("#"))
    return {name: set(attributes) for name, *attributes in rows}
