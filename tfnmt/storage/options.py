"""Reads S3's endpoint and keys from Beam's options, without Beam."""

from collections.abc import Sequence
from typing import Any

from tfnmt.errors import UserError

# What follows --s3_ or --aws_, and boto3's name for it.
_SETTINGS = {
    "access_key_id": "aws_access_key_id",
    "secret_access_key": "aws_secret_access_key",
    "session_token": "aws_session_token",
    "endpoint_url": "endpoint_url",
    "region_name": "region_name",
    "api_version": "api_version",
    "verify": "verify",
    "disable_ssl": "use_ssl",
}


def split_s3_options(beam_options: Sequence[str]) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The arguments of boto3's client, and the other options.

    Beam gets only the others, since it logs its options and a cluster may display them.
    """
    found: dict[str, dict[str, Any]] = {"--aws": {}, "--s3": {}}
    others, words = [], iter(beam_options)
    for word in words:
        flag, has_value, text = word.partition("=")
        prefix, _, name = flag.replace("-", "_").replace("__", "--", 1).partition("_")
        if prefix not in found:
            others.append(word)
            continue
        if name not in _SETTINGS:
            known = ", ".join(f"{prefix}_{name}" for name in _SETTINGS)
            raise UserError(f"unknown option {flag}; those for S3 are {known}")
        if name == "disable_ssl":
            found[prefix]["use_ssl"] = False
            continue
        # An empty endpoint, from an unset shell variable, would send the corpus to Amazon.
        if not (text := (text if has_value else next(words, "")).strip()) or text.startswith("--"):
            raise UserError(f"{flag} needs a value")
        is_off = name == "verify" and text.lower() == "false"
        found[prefix][_SETTINGS[name]] = False if is_off else text
    return found["--aws"] | found["--s3"], tuple(others)
