"""Tells a bucket's paths from local ones."""

import os
import re

from tfnmt.errors import UserError

# `Path` turns s3://bucket into s3:/bucket, which nobody means as a local folder.
_URL = re.compile(r"(?s)(?:([a-z][-a-z0-9+.]+)://|(s3|gs|azfs|hdfs):/)(.*)", re.IGNORECASE)


def url_of(path: str | os.PathLike[str]) -> str | None:
    """The path as scheme://rest, or None if it is local."""
    if not (match := _URL.fullmatch(os.fspath(path))):
        return None
    scheme, rest = (match[1] or match[2]).lower(), match[3]
    if re.match(r"[^/]*(@|:.*@)", rest):
        raise UserError(
            f"a {scheme}:// path must not hold a key; give it in the environment, or after --"
        )
    return f"{scheme}://{rest}"


def joined(folder: str, name: str) -> str:
    return f"{folder.rstrip('/')}/{name}"


def split(url: str) -> tuple[str, str]:
    """The folder that holds it, and its name."""
    parent, _, name = url.rstrip("/").rpartition("/")
    if parent.endswith(":/"):
        raise UserError(f"{url} is a whole bucket; name a folder inside it")
    return parent, name
