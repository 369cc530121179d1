"""Tiny recipes, and training without the command line."""

from tfnmt.config.bindings import read_bindings
from tfnmt.quiet import start_tensorflow
from tfnmt.runs.writing import locked_run_folder, start_run

TINY_TRANSFORMER = [
    "Recipe.model = @Transformer",
    "Transformer.width = 64",
    "Transformer.feed_forward_width = 128",
    "Transformer.encoder_layers = 1",
    "Transformer.decoder_layers = 1",
    "Transformer.dropout = 0.05",
]
TINY_GNMT = [
    "Recipe.model = @Gnmt",
    "Gnmt.width = 64",
    "Gnmt.encoder_layers = 3",  # the fewest that have a residual connection
    "Gnmt.decoder_layers = 3",
    "Gnmt.dropout = 0.05",
]
# One batch shape, so one compilation; and no search to trace.
QUICK = ["Training.batch_tokens = 1024", "Training.row_lengths = [48]", "Validation.sentences = 0"]


def recipe_of(*lines):
    start_tensorflow()
    from tfnmt.config.recipe import Recipe

    return Recipe(read_bindings([], lines))


def new_run(folder, recipe, data):
    with locked_run_folder(folder):
        corpus = {"description": str(data.folder), "identity": data.fingerprint}
        return start_run(folder, recipe.bindings, data, corpus=corpus)


def trainer_of(run, recipe, data, callbacks=None):
    from tfnmt.training.distribute.devices import choose_devices
    from tfnmt.training.trainer import Trainer

    return Trainer(run, recipe, data, choose_devices(recipe.training), callbacks=callbacks)


def train_run(folder, data, *lines):
    recipe = recipe_of(*lines)
    run = new_run(folder, recipe, data)
    trainer_of(run, recipe, data).train()
    return run


def one_row_of(pairs, length):
    """A batch from (source ids, target ids) pairs."""
    from tfnmt.training.input.batches import fill_batch
    from tfnmt.training.input.examples import Examples

    return fill_batch(Examples.of(*zip(*pairs, strict=True)), [range(len(pairs))], (1, length))


def bind_arguments(*lines):
    return [word for line in lines for word in ("--bind", line)]
