"""Translation memories, catalogues, tables and glossaries, as people save them. No TensorFlow."""
