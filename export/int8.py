"""Stores a float TFLite model's large matrices as int8, with a scale per row.

TensorFlow's converter would keep a tied embedding twice, and expand one copy to float at every
call. Here look-ups and products read the same bytes.

The operators that take a scale per row are newer than many apps' runtimes. So these work on the
bare integers, and a multiplication by the scales follows.
"""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from export.flatbuffer import constant_of, operator_code, operator_of

_LEAST_ELEMENTS = 1024  # below this the scales and the rounding cost more than they save
# If no row's scale is more than this many times the median, all take the largest. That costs the
# usual row at most one bit, and saves the product a multiplication.
_EVEN_ROWS = 2.0
_OPERATORS = schema.BuiltinOperator
# The first versions that take int8, and for the product also round its input asymmetrically.
_FULLY_CONNECTED_VERSION, _GATHER_VERSION, _CAST_VERSION = 9, 2, 3
_ABSENT = -1  # an optional input


def quantize_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From floats [N, D] to int8 [N, D] and scales [N], which are equal if the rows are even."""
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12).astype(np.float32) / 127
    if scales.max() <= _EVEN_ROWS * np.median(scales):
        scales[:] = scales.max()
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


def quantize_weights(model: schema.ModelT) -> None:
    """Changes `model` in place. Activations stay float; LiteRT rounds them row by row."""
    for graph in model.subgraphs:
        rewriter = _Rewriter(model, graph)
        graph.operators = [new for old in graph.operators for new in rewriter.rewritten(old)]


class _Rewriter:
    def __init__(self, model: schema.ModelT, graph: schema.SubGraphT) -> None:
        self._model, self._graph = model, graph

    def rewritten(self, operator: schema.OperatorT) -> list[schema.OperatorT]:
        kind, options = operator_of(self._model, operator), operator.builtinOptions
        is_lookup = kind == _OPERATORS.GATHER and options.axis == options.batchDims == 0
        if not (is_lookup or kind == _OPERATORS.FULLY_CONNECTED):
            return [operator]
        weights = self._graph.tensors[operator.inputs[0 if is_lookup else 1]]
        matrix = constant_of(self._model, weights)
        if matrix is None or matrix.ndim != 2 or matrix.size < _LEAST_ELEMENTS:
            return [operator]
        return (self._lookup if is_lookup else self._product)(operator, *quantize_rows(matrix))

    def _lookup(
        self, gather: schema.OperatorT, values: np.ndarray, scales: np.ndarray
    ) -> list[schema.OperatorT]:
        ids, (result,) = gather.inputs[1], gather.outputs
        integers = self._like(result, schema.TensorType.INT8)
        rows, row_scales = self._like(result), self._like(result, width=1)
        table, scale_table = self._constant(values), self._constant(scales[:, None])
        return [
            self._operator("Gather", [table, ids], integers, _GATHER_VERSION),
            self._operator("Cast", [integers], rows, _CAST_VERSION),
            self._operator("Gather", [scale_table, ids], row_scales),
            self._operator("Mul", [rows, row_scales], result),
        ]

    def _product(
        self, product: schema.OperatorT, values: np.ndarray, scales: np.ndarray
    ) -> list[schema.OperatorT]:
        rows, _, bias = [*product.inputs, _ABSENT][:3]
        weights, is_even = self._constant(values), np.all(scales == scales[0])
        self._graph.tensors[weights].quantization = schema.QuantizationParametersT(
            scale=scales[:1] if is_even else np.ones(1, np.float32), zeroPoint=np.zeros(1, np.int64)
        )
        product.inputs = [rows, weights, bias if is_even else _ABSENT]
        product.opcodeIndex = operator_code(
            self._model, _OPERATORS.FULLY_CONNECTED, _FULLY_CONNECTED_VERSION
        )
        (result,), options = product.outputs, product.builtinOptions
        options.asymmetricQuantizeInputs = True
        if is_even:
            return [product]

        product.outputs = [unscaled := self._like(result)]
        steps = [product, self._operator("Mul", [unscaled, self._constant(scales)], result)]
        if bias != _ABSENT:
            if (constant := constant_of(self._model, self._graph.tensors[bias])) is not None:
                product.inputs[2] = self._constant(constant / scales)  # There it costs no time.
            else:
                steps[-1].outputs = [scaled := self._like(result)]
                steps.append(self._operator("Add", [scaled, bias], result))
        steps[-1].builtinOptions.fusedActivationFunction = options.fusedActivationFunction
        options.fusedActivationFunction = schema.ActivationFunctionType.NONE
        return steps

    def _operator(
        self, name: str, inputs: list[int], output: int, version: int = 1
    ) -> schema.OperatorT:
        operator = schema.OperatorT(inputs=inputs, outputs=[output])
        operator.opcodeIndex = operator_code(
            self._model, getattr(_OPERATORS, name.upper()), version
        )
        if name != "Cast":  # which reads the types from its tensors
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{name}Options")
            operator.builtinOptions = getattr(schema, f"{name}OptionsT")()
        return operator

    def _like(self, index: int, type_: int = schema.TensorType.FLOAT32, width: int = 0) -> int:
        """A new tensor of another's shape, or of that with another last size."""
        other = self._graph.tensors[index]
        shape, signature = (
            sizes if sizes is None or not width else [*sizes[:-1], width]
            for sizes in (other.shape, other.shapeSignature)
        )
        return self._added(schema.TensorT(shape, type_, shapeSignature=signature, hasRank=True))

    def _constant(self, value: np.ndarray) -> int:
        self._model.buffers.append(schema.BufferT(data=value.reshape(-1).view(np.uint8)))
        type_ = getattr(schema.TensorType, value.dtype.name.upper())
        buffer = len(self._model.buffers) - 1
        return self._added(schema.TensorT(list(value.shape), type_, buffer, hasRank=True))

    def _added(self, tensor: schema.TensorT) -> int:
        self._graph.tensors.append(tensor)
        return len(self._graph.tensors) - 1
