"""Reading, joining and writing TFLite models as LiteRT's schema objects."""

import copy
import hashlib
import pickle
from collections.abc import Sequence
from typing import NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

_SUBGRAPH_FIELDS = (
    "condSubgraphIndex",
    "bodySubgraphIndex",
    "thenSubgraphIndex",
    "elseSubgraphIndex",
)


class Signature(NamedTuple):
    """A converted function, and the names to give its inputs and outputs, in their order."""

    model: schema.ModelT
    inputs: Sequence[str]
    outputs: Sequence[str]


class _SharingBuilder(flatbuffers.Builder):
    """Writes equal arrays once: every signature repeats the weights and their scales."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._offsets: dict[tuple[str, bytes], int] = {}

    def CreateNumpyVector(self, array: np.ndarray) -> int:
        key = array.dtype.str, hashlib.sha256(np.ascontiguousarray(array).data).digest()
        if key not in self._offsets:
            self._offsets[key] = super().CreateNumpyVector(array)
        return self._offsets[key]


class _SharedTensor:
    """Writes equal tensors once: without their names, most are like many others."""

    def __init__(self, tensor: schema.TensorT, offsets: dict[bytes, int]) -> None:
        self._tensor, self._offsets = tensor, offsets

    def Pack(self, builder: flatbuffers.Builder) -> int:
        key = pickle.dumps(self._tensor)
        if key not in self._offsets:
            self._offsets[key] = self._tensor.Pack(builder)
        return self._offsets[key]


def unpack(content: bytes) -> schema.ModelT:
    return schema.ModelT.InitFromPackedBuf(content)


def pack(model: schema.ModelT) -> bytes:
    builder = _SharingBuilder(sum(len(b.data) for b in model.buffers if b.data is not None))
    offsets: dict[bytes, int] = {}
    model = copy.copy(model)
    model.subgraphs = list(map(copy.copy, model.subgraphs))
    for graph in model.subgraphs:
        graph.tensors = [_SharedTensor(tensor, offsets) for tensor in graph.tensors]
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def operator_of(model: schema.ModelT, operator: schema.OperatorT) -> int:
    """The operator's `BuiltinOperator`."""
    code = model.operatorCodes[operator.opcodeIndex]
    return max(code.builtinCode, code.deprecatedBuiltinCode)


def foreign_operators(model: schema.ModelT) -> list[str]:
    """The names of the operators that LiteRT does not have built in."""
    used = {operator.opcodeIndex for graph in model.subgraphs for operator in graph.operators}
    names = (model.operatorCodes[index].customCode for index in used)
    return sorted({name.decode() for name in names if name})


def operator_code(model: schema.ModelT, builtin: int, version: int) -> int:
    """The index of a built-in operator's code, which is added if the model lacks it."""
    for index, code in enumerate(model.operatorCodes):
        if (code.builtinCode, code.version) == (builtin, version):
            return index
    small = min(builtin, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES)
    model.operatorCodes.append(
        schema.OperatorCodeT(deprecatedBuiltinCode=small, version=version, builtinCode=builtin)
    )
    return len(model.operatorCodes) - 1


def constant_of(model: schema.ModelT, tensor: schema.TensorT) -> np.ndarray | None:
    """The value of a constant float tensor, or None for any other tensor."""
    data = model.buffers[tensor.buffer].data
    if data is None or tensor.type != schema.TensorType.FLOAT32:
        return None
    return np.frombuffer(data, np.float32).reshape(tensor.shape)


def without_unused_constants(model: schema.ModelT) -> schema.ModelT:
    """Consumes `model`. The result keeps no hold on the bytes that it was unpacked from."""
    needed = set()
    for graph in model.subgraphs:
        used = {*graph.outputs, *(i for operator in graph.operators for i in operator.inputs)}
        for index, tensor in enumerate(graph.tensors):
            tensor.buffer = tensor.buffer if index in used else 0
            needed.add(tensor.buffer)
    for index, buffer in enumerate(model.buffers):
        buffer.data = buffer.data if index in needed else None
    return unpack(pack(model))


def join(signatures: dict[str, Signature]) -> schema.ModelT:
    """One model with all the signatures. Consumes `signatures`.

    Equal constants are stored once, and the names of inner tensors are left out.
    """
    joined = schema.ModelT(version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
    joined.signatureDefs, joined.description = [], "tfnmt"
    stored: dict[bytes, int] = {}

    def store(data: np.ndarray) -> int:
        digest = hashlib.sha256(data.data).digest()
        if digest not in stored:
            stored[digest] = len(joined.buffers)
            joined.buffers.append(schema.BufferT(data=data))
        return stored[digest]

    for name, (model, *ports) in signatures.items():
        first = len(joined.subgraphs)
        for graph in model.subgraphs:
            _move_operators(graph, model, joined, first)
            for tensor in graph.tensors:
                data = model.buffers[tensor.buffer].data
                tensor.buffer = 0 if data is None else store(data)
                tensor.name = None
            joined.subgraphs.append(graph)
        joined.signatureDefs.append(_signature(name, first, joined.subgraphs[first], ports))
    return joined


def inline(model: schema.ModelT, custom_code: bytes, callee: schema.ModelT) -> None:
    """Puts a copy of `callee` in place of `model`'s one custom operator of that code.

    That operator's outputs are the callee's first.
    """
    ((host, position),) = (
        (graph, position)
        for graph in model.subgraphs
        for position, operator in enumerate(graph.operators)
        if model.operatorCodes[operator.opcodeIndex].customCode == custom_code
    )
    main, *others = graphs = copy.deepcopy(callee.subgraphs)
    for graph in graphs:
        _move_operators(graph, callee, model, len(model.subgraphs) - 1)
        for tensor in graph.tensors:
            tensor.buffer += len(model.buffers)
    model.subgraphs += others
    model.buffers += callee.buffers

    call = host.operators[position]
    indices = {-1: -1} | {own: len(host.tensors) + own for own in range(len(main.tensors))}
    indices.update(zip(main.inputs, call.inputs, strict=True))
    for own, outer in zip(main.outputs, call.outputs, strict=False):
        indices[own], host.tensors[outer] = outer, copy.copy(main.tensors[own])
    # LiteRT 1.4 aborts on an operator whose result nothing reads.
    main.operators = _leading_to(main.outputs[: len(call.outputs)], main.operators)
    for operator in main.operators:
        operator.inputs = [indices[own] for own in operator.inputs]
        operator.outputs = [indices[own] for own in operator.outputs]
    host.tensors += main.tensors
    host.operators[position : position + 1] = main.operators


def _leading_to(
    tensors: Sequence[int], operators: list[schema.OperatorT]
) -> list[schema.OperatorT]:
    wanted, kept = set(tensors), []
    for operator in reversed(operators):
        if not wanted.isdisjoint(operator.outputs):
            wanted.update(operator.inputs)
            kept.append(operator)
    return kept[::-1]


def _move_operators(
    graph: schema.SubGraphT, old: schema.ModelT, new: schema.ModelT, subgraph_offset: int
) -> None:
    for operator in graph.operators:
        version = old.operatorCodes[operator.opcodeIndex].version
        operator.opcodeIndex = operator_code(new, operator_of(old, operator), version)
        for field in _SUBGRAPH_FIELDS:
            if hasattr(options := operator.builtinOptions, field):
                setattr(options, field, getattr(options, field) + subgraph_offset)


def _signature(
    key: str, index: int, graph: schema.SubGraphT, names: Sequence[Sequence[str]]
) -> schema.SignatureDefT:
    inputs, outputs = (
        [schema.TensorMapT(name, tensor) for name, tensor in zip(side, tensors, strict=True)]
        for side, tensors in zip(names, (graph.inputs, graph.outputs), strict=True)
    )
    for port in inputs + outputs:
        graph.tensors[port.tensorIndex].name = port.name
    return schema.SignatureDefT(inputs, outputs, signatureKey=key, subgraphIndex=index)
