"""What Transformers makes of some lines. It takes one JSON request on standard input."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

_BATCH = 32


def with_random_weights(folder: str, out: str, settings: dict[str, Any]) -> None:
    """Biases and gains are drawn too, so that leaving one out shows."""
    torch.manual_seed(0)
    model = AutoModelForSeq2SeqLM.from_config(AutoConfig.from_pretrained(folder, **settings))
    for name, weight in model.float().state_dict().items():
        if weight.ndim == 1 or name == "final_logits_bias":
            weight += 0.1 * torch.randn_like(weight)
    model.save_pretrained(out)
    AutoTokenizer.from_pretrained(folder).save_pretrained(out)


def reference(request: dict[str, Any]) -> dict[str, Any]:
    """Every line's ids, the first lines' greedy translations, and the logits along a few."""
    tokenizer = AutoTokenizer.from_pretrained(request["model"])
    model = AutoModelForSeq2SeqLM.from_pretrained(request["model"], dtype=torch.float32).eval()
    sources = tokenizer([request["prefix"] + line for line in request["lines"]]).input_ids
    start, end = model.config.decoder_start_token_id, model.config.eos_token_id
    # tfnmt's search never writes these, nor an empty translation.
    barred = [tokenizer.unk_token_id, tokenizer.pad_token_id]
    order = sorted(range(request["translated"]), key=lambda number: len(sources[number]))
    greedy: list[list[int]] = [[] for _ in order]
    for first in range(0, len(order), _BATCH):
        numbers = order[first : first + _BATCH]
        batch = tokenizer.pad({"input_ids": [sources[n] for n in numbers]}, return_tensors="pt")
        rows = model.generate(
            **batch,
            num_beams=1,
            min_new_tokens=1,
            max_new_tokens=request["length"],
            suppress_tokens=barred,
            forced_eos_token_id=None,
        )
        for number, row in zip(numbers, rows[:, 1:].tolist(), strict=True):
            greedy[number] = row[: row.index(end) + 1] if end in row else row
    logits = [
        model(torch.tensor([source]), decoder_input_ids=torch.tensor([[start, *target]])).logits[0]
        for source, target in zip(sources[: request["scored"]], greedy, strict=False)
    ]
    np.savez(Path(request["out"], "logits.npz"), *logits)
    return {"sources": sources, "greedy": greedy, "unknown": tokenizer.unk_token_id}


def main() -> None:
    torch.set_grad_enabled(False)
    request = json.load(sys.stdin)
    if request["random"] is not None:
        with_random_weights(request["model"], f"{request['out']}/model", request["random"])
        request["model"] = f"{request['out']}/model"
    result = reference(request) | {"model": request["model"]}
    Path(request["out"], "reference.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main()
