"""Sinusoidal position encodings."""

import numpy as np
import tensorflow as tf


def position_encoding(positions: tf.Tensor, width: int) -> tf.Tensor:
    """[N] to [N, width]: sines in the even channels, cosines in the odd (Vaswani et al. 2017)."""
    channels = np.arange(width)
    frequencies = (10_000.0 ** (-(channels // 2 * 2) / width)).astype(np.float32)
    phases = (channels % 2 * np.pi / 2).astype(np.float32)
    return tf.sin(tf.expand_dims(tf.cast(positions, tf.float32), 1) * frequencies + phases)
