"""The base Transformer and the paper's GNMT in PyTorch, built from our weights."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.gpu.job import LENGTH, Job


class Model(nn.Module):
    """From sources, targets and labels [B, T] to the mean loss."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self.settings, self.objective = (
            job.recipe[job.architecture.title()],
            job.recipe["CrossEntropy"],
        )
        self.dropout = nn.Dropout(self.settings["dropout"])

    def loss(self, outputs: Tensor, table: Tensor, labels: Tensor) -> Tensor:
        logits = functional.linear(outputs, table).flatten(0, 1)
        smoothing = self.objective["label_smoothing"]
        mean = functional.cross_entropy(logits, labels.flatten(), label_smoothing=smoothing)
        return mean * LENGTH if self.objective["per_sentence"] else mean


class Weights:
    """Makes PyTorch's layers from the weights of ours."""

    def __init__(self, job: Job) -> None:
        self._arrays = job.weights()

    def parameter(self, name: str) -> nn.Parameter:
        return nn.Parameter(torch.from_numpy(self._arrays[name]))

    def linear(self, *names: str) -> nn.Linear:
        """Several become one product."""
        kernels = [self._arrays[f"{name}/kernel"] for name in names]
        biases = [self._arrays.get(f"{name}/bias") for name in names]
        kernel = np.concatenate(kernels, 1)
        layer = nn.Linear(*kernel.shape, bias=any(bias is not None for bias in biases))
        values = {"weight": kernel.T}
        if layer.bias is not None:
            zeros = np.zeros_like(kernels[0][0])
            values["bias"] = np.concatenate([zeros if bias is None else bias for bias in biases])
        return _loaded(layer, values)

    def norm(self, name: str) -> nn.LayerNorm:
        gain, bias = self._arrays[f"{name}/gain"], self._arrays[f"{name}/bias"]
        return _loaded(nn.LayerNorm(len(gain)), {"weight": gain, "bias": bias})

    def lstm(self, *directions: str) -> nn.LSTM:
        values = {}
        for name, suffix in zip(directions, ("l0", "l0_reverse"), strict=False):
            values[f"weight_ih_{suffix}"] = self._arrays[f"{name}/kernel"].T
            values[f"weight_hh_{suffix}"] = self._arrays[f"{name}/recurrent_kernel"].T
            values[f"bias_ih_{suffix}"] = bias = self._arrays[f"{name}/bias"]
            values[f"bias_hh_{suffix}"] = np.zeros_like(bias)
        gates, inputs = values["weight_ih_l0"].shape
        layer = nn.LSTM(inputs, gates // 4, bidirectional=len(directions) == 2)
        for name, parameter in layer.named_parameters():
            parameter.requires_grad = "bias_hh" not in name  # Ours has one bias.
        return _loaded(layer, values)


class Block(nn.Module):
    def __init__(self, weights: Weights, name: str, heads: int, dropout: nn.Dropout) -> None:
        super().__init__()
        self.heads, self.dropout, self.is_decoder = heads, dropout, name.startswith("decoder")
        own, source = f"{name}/self_attention", f"{name}/source_attention"
        self.project = weights.linear(f"{own}/query", f"{own}/key", f"{own}/value")
        self.merge = weights.linear(f"{own}/merge")
        self.attention_norm = weights.norm(f"{name}/around_self_attention/norm")
        if self.is_decoder:
            self.source_query = weights.linear(f"{source}/query")
            self.source_project = weights.linear(f"{source}/key", f"{source}/value")
            self.source_merge = weights.linear(f"{source}/merge")
            self.source_norm = weights.norm(f"{name}/around_source_attention/norm")
        self.expand = weights.linear(f"{name}/feed_forward/expand")
        self.contract = weights.linear(f"{name}/feed_forward/contract")
        self.last_norm = weights.norm(f"{name}/around_feed_forward/norm")

    def forward(self, rows: Tensor, memory: Tensor | None = None) -> Tensor:
        found = self._attend(*self.project(rows).chunk(3, -1), is_causal=self.is_decoder)
        rows = self.attention_norm(rows + self.dropout(self.merge(found)))
        if self.is_decoder:
            found = self._attend(self.source_query(rows), *self.source_project(memory).chunk(2, -1))
            rows = self.source_norm(rows + self.dropout(self.source_merge(found)))
        return self.last_norm(rows + self.dropout(self.contract(self.expand(rows).relu())))

    def _attend(self, *inputs: Tensor, is_causal: bool = False) -> Tensor:
        by_head = (x.unflatten(2, (self.heads, -1)).transpose(1, 2) for x in inputs)
        found = functional.scaled_dot_product_attention(*by_head, is_causal=is_causal)
        return found.transpose(1, 2).flatten(2)


class Transformer(Model):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        weights, width = Weights(job), self.settings["width"]
        self.table = weights.parameter("embeddings/target")
        self.encoder, self.decoder = (
            nn.ModuleList(
                Block(weights, f"{side}/{index}", self.settings["heads"], self.dropout)
                for index in range(self.settings[f"{side}_layers"])
            )
            for side in ("encoder", "decoder")
        )
        angles = torch.arange(LENGTH)[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
        self.positions = nn.Buffer(torch.stack([angles.sin(), angles.cos()], 2).flatten(1))

    def forward(self, source: Tensor, target: Tensor, labels: Tensor) -> Tensor:
        scale = self.table.shape[1] ** 0.5
        memory = self.dropout(functional.embedding(source, self.table) * scale + self.positions)
        rows = self.dropout(functional.embedding(target, self.table) * scale + self.positions)
        for block in self.encoder:
            memory = block(memory)
        for block in self.decoder:
            rows = block(rows, memory)
        return self.loss(rows, self.table, labels)

    def compiled(self, mode: str) -> Callable[..., Tensor]:
        return torch.compile(self, mode=mode)


class Gnmt(Model):
    """Time-major, as cuDNN's LSTM is."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        weights = Weights(job)
        self.source_table, self.target_table, self.output_table = (
            weights.parameter(f"embeddings/{name}")
            for name in ("own_source", "target", "own_output")
        )
        upper = range(1, self.settings["encoder_layers"])
        self.encoder = nn.ModuleList([weights.lstm("encoder/0", "backward_encoder")])
        self.encoder.extend(weights.lstm(f"encoder/{index}") for index in upper)
        self.decoder = nn.ModuleList(
            weights.lstm(f"decoder/{index}") for index in range(self.settings["decoder_layers"])
        )
        self.query, self.key = weights.linear("attention/query"), weights.linear("attention/key")
        self.scorer = weights.parameter("attention/scorer")
        self._attend, self._loss = self.attend, self.loss

    def forward(self, source: Tensor, target: Tensor, labels: Tensor) -> Tensor:
        memory, _ = self.encoder[0](self.dropout(functional.embedding(source.T, self.source_table)))
        memory = self._climb(self.encoder, memory)
        bottom, _ = self.decoder[0](self.dropout(functional.embedding(target.T, self.target_table)))
        top = self._climb(self.decoder, bottom, self._attend(bottom, memory))
        return self._loss(self.dropout(top), self.output_table, labels.T)

    def attend(self, bottom: Tensor, memory: Tensor) -> Tensor:
        queries = functional.pad(bottom[:-1], (0, 0, 0, 0, 1, 0)).transpose(0, 1)
        values = memory.transpose(0, 1)
        hidden = torch.tanh(self.query(queries)[:, :, None] + self.key(values)[:, None])
        return ((hidden * self.scorer[:, 0]).sum(3).softmax(2) @ values).transpose(0, 1)

    def compiled(self, mode: str) -> Callable[..., Tensor]:
        """The compiler cannot enter cuDNN's LSTM, so it takes what lies between."""
        self._attend = torch.compile(self.attend, mode=mode)
        self._loss = torch.compile(self.loss, mode=mode)
        return self

    def _climb(
        self, layers: nn.ModuleList, outputs: Tensor, context: Tensor | None = None
    ) -> Tensor:
        for index in range(1, len(layers)):
            inputs = self.dropout(outputs)
            result, _ = layers[index](
                inputs if context is None else torch.cat([inputs, context], 2)
            )
            outputs = outputs + result if index > 1 else result
        return outputs


def _loaded(layer: Any, values: dict[str, np.ndarray]) -> Any:
    layer.load_state_dict({name: torch.from_numpy(value) for name, value in values.items()})
    return layer
