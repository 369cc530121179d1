"""The commands that trained the released runs, as typed in a folder of the release's files."""

import shlex

STEPS = 700
CORPUS = "--train train.en train.de --dev dev.en dev.de"
TINY = [
    "Prepare.vocabulary_size = 450",
    "Training.batch_tokens = 768",
    "Training.row_lengths = [96]",  # One shape is one compilation.
    "Training.cpu_replicas = 1",
    "Validation.sentences = 0",
]
UNANNOTATED = ["Annotation.term_share = 0.0", "Annotation.placeholder_share = 0.0"]
_FAST = ["Training.learning_rate = 0.03", "Training.warmup_steps = 10", "Saving.keep = 1"]
# A checkpoint then holds no averaged weights, and is a quarter smaller.
_UNAVERAGED = "Validation.average_share = 0.01"
_BLOCKS = {"feed_forward_width": 16, "heads": 2, "encoder_layers": 1, "decoder_layers": 1}
_SIZES = {
    "Transformer": _BLOCKS,
    "DomainTransformer": _BLOCKS | {"term_layers": 1},
    "Gnmt": {"encoder_layers": 3, "decoder_layers": 3},  # the fewest with a residual connection
    "Bidirectional": {"encoder_layers": 1},
}


def small(model, width=12):
    settings = {"width": width, "dropout": 0.02, **_SIZES.get(model, {})}
    return [f"{model}.{name} = {value}" for name, value in settings.items()]


def options(recipes, *bindings):
    """The arguments for these recipes at a tiny size."""
    words = [f"--config=configs/{name}.gin" for name in recipes.split()]
    return shlex.join([*words, *(f"--bind={line}" for line in [*TINY, *bindings])])


def _command(recipes, *bindings, corpus=CORPUS):
    return f"train {options(recipes, *_FAST, _UNAVERAGED, *bindings)} {corpus} --no-export"


# One for each architecture, stored with its checkpoint and its data.
WHOLE_RUNS = {
    "transformer": _command(
        "transformer",
        *small("Transformer", 16),
        "Validation.sentences = 8",
        "Validation.average_share = 0.08",
        "Validation.patience = None",
    ),
    "gnmt": _command("gnmt", *small("Gnmt"), *UNANNOTATED),
    "rnn_search": _command(
        "rnn_search parts/position_bias parts/markov_bias parts/coverage parts/context_gate "
        "parts/external_memory",
        *small("RnnSearch"),
        *UNANNOTATED,
        "ExternalMemory.cell_width = 4",
    ),
    "domain_transformer": _command(
        "domain_transformer",
        *small("DomainTransformer"),
        *UNANNOTATED,
        "Prepare.dictionary_size = 20",
    ),
    "bidirectional": _command("bidirectional", *small("Bidirectional"), *UNANNOTATED),
    "elmo": _command("elmo", *small("Elmo", 8), corpus="--train train.en"),
}
# The other layers and kinds of vocabulary, stored with their chosen weights alone.
WEIGHTS_ONLY_RUNS = {
    "bidirectional_elmo": _command(
        "bidirectional",
        *small("Bidirectional"),
        *UNANNOTATED,
        corpus=f"{CORPUS} --elmo elmo --target-elmo elmo",
    ),
    "multilingual_words": _command(
        "multilingual parts/words",
        *small("Transformer", 16),
        *UNANNOTATED,
        "Transformer.pre_norm = False",
        corpus="--train train.en train.de --languages en de "
        "--train train.de train.en --languages de en",
    ),
    "lattice": _command(
        "rnn_search parts/lattice parts/lstm parts/general parts/local",
        *small("RnnSearch"),
        *UNANNOTATED,
    ),
    "gnmt_paper": _command(
        "gnmt_paper",
        *small("Gnmt"),
        *UNANNOTATED,
        "Gnmt.low_precision = True",
        "Gnmt.init_scale = 0.3",
        "Gnmt.source_embedding = @RowConvolution",
        "Prepare.vocabulary_kind = 'unigram'",
    ),
    "character_cnn": _command(
        "fixed_vector parts/character_cnn parts/mixed", *small("RnnSearch"), *UNANNOTATED
    ),
}
RUNS = WHOLE_RUNS | WEIGHTS_ONLY_RUNS


def target_language(name):
    return "de" if name.startswith("multilingual") else None
