"""Whole JSON documents, checked against a type."""

import json
from typing import TypeVar

import msgspec

from abreast.formats.text import Source

T = TypeVar("T")


def decode_json(source: Source, shape: type[T], what: str) -> T:
    text = source.text()
    if not text.strip():
        raise source.error(f"is empty, but should hold {what}; check that what writes it ran to its end")
    try:
        try:
            return msgspec.json.decode(text, type=shape)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            # Slower, but it takes the NaN that Python writes, and says on which line a fault is.
            return msgspec.convert(json.loads(text), shape)
    except msgspec.ValidationError as error:
        raise source.error(f"is not {what}: {error}") from None
    except json.JSONDecodeError as error:
        cut_off = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        fault = "the JSON is cut off" if cut_off else f"not valid JSON ({error.msg})"
        raise source.error(f"{fault}; it should hold {what}, whole", error.lineno) from None
    except (RecursionError, ValueError):
        raise source.error(f"is nested too deeply, or has too long a number, to be {what}") from None
