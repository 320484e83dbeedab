"""The two parts of a safetensors file of Huerta's, read without torch."""

import hashlib
import json

from tabletop.ruleset import Data


def _end_of_header(content: bytes) -> int:
    return 8 + int.from_bytes(content[:8], "little")


def description_in(content: bytes) -> Data:
    return dict(
        json.loads(json.loads(content[8 : _end_of_header(content)])["__metadata__"]["huerta"])
    )


def weights_digest(content: bytes) -> str:
    """Two files with the same tensors have the same digest, whatever their descriptions say."""
    return hashlib.sha256(content[_end_of_header(content) :]).hexdigest()
