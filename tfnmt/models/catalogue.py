"""The architectures and layers that a recipe can choose, each under its class's name."""

from tfnmt.layers.embeddings.character_cnn import CharacterCnn
from tfnmt.layers.embeddings.language_model import ElmoEmbedding, TargetElmo
from tfnmt.layers.embeddings.lattice import Lattice
from tfnmt.layers.embeddings.row_convolution import RowConvolution
from tfnmt.layers.recurrent.attention import Attention
from tfnmt.layers.recurrent.external_memory import ExternalMemory
from tfnmt.models.bidirectional import Bidirectional
from tfnmt.models.domain_transformer import DomainTransformer
from tfnmt.models.elmo import Elmo
from tfnmt.models.gnmt import Gnmt
from tfnmt.models.interface import TranslationModel
from tfnmt.models.rnn_search import RnnSearch
from tfnmt.models.transformer import Transformer

ARCHITECTURES: list[type[TranslationModel]] = [
    Bidirectional,
    DomainTransformer,
    Gnmt,
    RnnSearch,
    Transformer,
]
LANGUAGE_MODELS: list[type] = [Elmo]
OPTIONAL_LAYERS: list[type] = [
    Attention,
    CharacterCnn,
    ElmoEmbedding,
    ExternalMemory,
    Lattice,
    RowConvolution,
    TargetElmo,
]
