"""The operators that TensorFlow Lite 2.14 has, which is the oldest runtime that we serve."""

from ai_edge_litert import schema_py_generated as schema

from export.flatbuffer import operator_of
from tfnmt.errors import UserError

OLDEST_RUNTIME = "TensorFlow Lite 2.14"
_LAST_OPERATOR = schema.BuiltinOperator.RIGHT_SHIFT
# The newest version of each operator that it loads. For those that are not listed, that is 1.
_BY_VERSION = {
    2: "DEPTH_TO_SPACE DIV EXP FAKE_QUANT FLOOR_MOD GELU GREATER L2_NORMALIZATION LEAKY_RELU "
    "LESS_EQUAL LOG_SOFTMAX RANGE REDUCE_PROD RSQRT SELECT_V2 SIGN SPACE_TO_DEPTH SPLIT_V "
    "SQUARED_DIFFERENCE SQUEEZE SUM WHERE",
    3: "ARG_MAX ARG_MIN AVERAGE_POOL_2D BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN "
    "BROADCAST_TO EMBEDDING_LOOKUP FLOOR_DIV GREATER_EQUAL LESS LOGISTIC MAX_POOL_2D MEAN "
    "MIRROR_PAD NOT_EQUAL QUANTIZE REDUCE_MAX REDUCE_MIN RELU RELU6 REVERSE_V2 RNN SOFTMAX "
    "SPARSE_TO_DENSE TANH TILE TOPK_V2 UNIDIRECTIONAL_SEQUENCE_RNN",
    4: "BATCH_MATMUL BATCH_TO_SPACE_ND CONCATENATION EQUAL FILL GATHER_ND LSTM MAXIMUM MINIMUM "
    "PACK PAD PADV2 RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR SELECT SPACE_TO_BATCH_ND SPLIT SVDF "
    "TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM UNPACK",
    5: "ABS ADD CAST DEQUANTIZE SUB",
    6: "GATHER SLICE TRANSPOSE",
    7: "CONV_2D DEPTHWISE_CONV_2D MUL",
    8: "STRIDED_SLICE",
    10: "FULLY_CONNECTED",
}
_NEWEST = {name: version for version, names in _BY_VERSION.items() for name in names.split()}
_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name[0].isupper()}


def check_operator_versions(model: schema.ModelT) -> None:
    """Raises UserError, naming each operator that the oldest runtime would not load."""
    used = {
        (operator_of(model, operator), model.operatorCodes[operator.opcodeIndex].version)
        for graph in model.subgraphs
        for operator in graph.operators
    }
    newer = sorted(
        f"{_NAMES[code]} version {version}"
        for code, version in used
        if code > _LAST_OPERATOR or version > _NEWEST.get(_NAMES[code], 1)
    )
    if newer:
        raise UserError(f"the model uses ops that {OLDEST_RUNTIME} lacks: {', '.join(newer)}")
