"""Times a job in PyTorch: bfloat16, fused attention, cuDNN's LSTM, `compile` and fused Adam."""

import json
import sys
from pathlib import Path

import torch

from benchmarks.gpu.job import CHECKED_ROWS, RATE, Job, Result
from benchmarks.gpu.torch_models import Gnmt, Transformer

_MODES = ("default", "reduce-overhead")  # The second uses CUDA graphs. The faster counts.


def main(folder: Path) -> Result:
    job, device = Job.read(folder), "cuda" if torch.cuda.is_available() else "cpu"
    model = (Gnmt if job.architecture == "gnmt" else Transformer)(job).to(device)
    ids = torch.from_numpy(job.ids()).long().to(device)
    weights = [weight for weight in model.parameters() if weight.requires_grad]

    model.dropout.eval()  # and not the whole model, as cuDNN's LSTM then has no gradient
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        loss = model(*ids[:, :CHECKED_ROWS])
        loss.backward()
    norm = torch.nn.utils.get_total_norm([weight.grad for weight in weights])
    exact = {"loss": loss.item(), "gradient_norm": norm.item()}
    result: Result = {"version": torch.__version__, "exact": exact}
    if device == "cuda":
        result["card"] = torch.cuda.get_device_name()
    elif not job.quick:
        return result

    model.train()
    options = job.recipe["Training"]
    betas = options["adam_beta1"], options["adam_beta2"]
    optimizer = torch.optim.Adam(weights, RATE, betas, options["adam_epsilon"], fused=True)

    def step() -> None:
        torch.compiler.cudagraph_mark_step_begin()
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16):
            loss = forward(*ids)
        loss.backward()
        if options["clip_norm"]:
            torch.nn.utils.clip_grad_norm_(weights, options["clip_norm"])
        optimizer.step()

    result["modes"] = {}
    for mode in _MODES if device == "cuda" else ["eager"]:
        torch.compiler.reset()
        forward = model if mode == "eager" else model.compiled(mode)
        result["modes"][mode] = job.tokens_per_second(step, getattr(torch, device).synchronize)
    return result | {"tokens_per_second": max(result["modes"].values())}


if __name__ == "__main__":
    print(json.dumps(main(Path(sys.argv[1]))))
