"""The ids that every vocabulary reserves."""

PAD = 0
UNKNOWN = 1  # SentencePiece needs it; byte fallback means that no text maps to it.
START = 2
END = 3

# Above every vocabulary. In a source, it is added to each piece of a dictionary term: see
# `term_flags`.
TERM_FLAG = 1 << 20
# In a translation, COPY + i stands for the source word that holds source piece i.
COPY = 1 << 20
