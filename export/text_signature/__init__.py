"""The .tflite file's `text` signature: UTF-8 in and out, in TFLite's built-in operators.

TFLite has no strings to compute with, so a text is an int32 vector of bytes or of code points. It
opens and closes with a space, and so is never empty, which older runtimes handle badly. A mask is
int32 too, since those runtimes cannot pad or sum booleans.
"""
