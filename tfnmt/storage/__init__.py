"""Files in buckets. No cloud library, and no Beam, is imported until a path needs it."""
