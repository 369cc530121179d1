"""Tiny T5 and Marian folders with random weights, laid out as Transformers saves them."""

import io
import json
import random

import numpy as np
import safetensors.numpy
import sentencepiece

from tfnmt.data.sample_grammar import sentence_pair

WIDTH, INNER = 16, 24
_random = random.Random(0)
PAIRS = [sentence_pair(_random) for _ in range(300)]
ACRONYMS = " ".join(f"e{first}{second}" for first in "ABCDE" for second in "KLMN")
TASKS = {"de": "translate English to German: ", "fr": "translate English to French: "}


def pieces_of(lines, path, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*lines, *TASKS.values(), "X 0123456789 (a), b?"]),
        model_writer=model,
        vocab_size=200,
        hard_vocab_limit=False,
        character_coverage=1.0,
        user_defined_symbols=[word[1:] for word in ACRONYMS.split()],
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [processor.id_to_piece(number) for number in range(len(processor))]


def write_json(path, content):
    path.write_text(json.dumps(content))


def write_weights(folder, shapes):
    draw = np.random.default_rng(0)
    tensors = {
        name: draw.normal(0, 0.5, shape).astype(np.float32) for name, shape in shapes.items()
    }
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")


def write_t5(folder, gated=False):
    folder.mkdir(parents=True)
    lines = [line for pair in PAIRS for line in pair]
    size = len(pieces_of(lines, folder / "spiece.model", pad_id=0, eos_id=1, unk_id=2, bos_id=-1))
    config = {"model_type": "t5", "d_model": WIDTH, "d_ff": INNER, "num_heads": 3, "d_kv": 4}
    config |= {"num_layers": 1, "tie_word_embeddings": not gated}
    config["feed_forward_proj"] = "gated-gelu" if gated else "relu"
    config["task_specific_params"] = {"summarization": {"prefix": "summarize: "}} | {
        f"translation_en_to_{code}": {"prefix": prefix} for code, prefix in TASKS.items()
    }
    write_json(folder / "config.json", config)
    (folder / "README.md").write_text("---\nlicense: apache-2.0\n---\n# A model\n")
    shapes = dict.fromkeys(["shared", "lm_head"][: 1 + gated], (size + 7, WIDTH))
    attention = dict.fromkeys("qkv", (12, WIDTH)) | {"o": (WIDTH, 12)}
    network = dict.fromkeys(["wi_0", "wi_1"] if gated else ["wi"], (INNER, WIDTH))
    for stack in ("encoder", "decoder"):
        shapes[f"{stack}.final_layer_norm"] = (WIDTH,)
        layers = {"SelfAttention": attention | {"relative_attention_bias": (32, 3)}}
        layers |= {"EncDecAttention": attention} if stack == "decoder" else {}
        layers["DenseReluDense"] = network | {"wo": (WIDTH, INNER)}
        for number, (layer, maps) in enumerate(layers.items()):
            path = f"{stack}.block.0.layer.{number}"
            shapes[f"{path}.layer_norm"] = (WIDTH,)
            shapes |= {f"{path}.{layer}.{name}": shape for name, shape in maps.items()}
    write_weights(folder, {f"{name}.weight": shape for name, shape in shapes.items()})
    return folder


def write_marian(folder, languages=("en", "de"), tags=(), separate=False):
    folder.mkdir(parents=True)
    sides = [
        pieces_of([pair[number] for pair in PAIRS], folder / f"{side}.spm")
        for number, side in enumerate(("source", "target"))
    ]
    # Sorted, so that the end is not the first, and no id is that of the SentencePiece models.
    source, target = (
        sorted({*(own if separate else sides[0] + sides[1]), *tags, "<pad>"} - {"<s>"})
        for own in sides
    )
    write_json(folder / "vocab.json", {piece: number for number, piece in enumerate(source)})
    if separate:
        write_json(folder / "target_vocab.json", {piece: n for n, piece in enumerate(target)})
    options = dict(zip(("source_lang", "target_lang"), languages, strict=True))
    write_json(folder / "tokenizer_config.json", options | {"separate_vocabs": separate})
    config = {"model_type": "marian", "d_model": WIDTH, "activation_function": "swish"}
    config |= {"vocab_size": len(source), "decoder_vocab_size": len(target)}
    config |= {"scale_embedding": True, "share_encoder_decoder_embeddings": not separate}
    config |= dict.fromkeys(["pad_token_id", "decoder_start_token_id"], target.index("<pad>"))
    config["eos_token_id"] = target.index("</s>")
    shapes = {"final_logits_bias": (1, len(target))}
    for stack, pieces in (("encoder", source), ("decoder", target)):
        config |= {f"{stack}_layers": 1, f"{stack}_attention_heads": 2, f"{stack}_ffn_dim": INNER}
        table = f"{stack}.embed_tokens" if separate else "shared"
        shapes[f"model.{table}.weight"] = (len(pieces), WIDTH)
        maps = {"fc1": (INNER, WIDTH), "fc2": (WIDTH, INNER), "final_layer_norm": (WIDTH,)}
        for attention in ["self_attn", "encoder_attn"][: 1 + (stack == "decoder")]:
            maps |= {f"{attention}.{name}_proj": (WIDTH, WIDTH) for name in ("q", "k", "v", "out")}
            maps[f"{attention}_layer_norm"] = (WIDTH,)
        for name, shape in maps.items():
            path = f"model.{stack}.layers.0.{name}"
            shapes |= {f"{path}.weight": shape, f"{path}.bias": shape[:1]}
    write_json(folder / "config.json", config)
    write_weights(folder, shapes)
    return folder
