"""Keyword arguments as the JSON that Rust reads. The defaults and the checks are all there."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from ._errors import OptionsError

Pathish: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Iterable[str]
Label: TypeAlias = str | float | bool
Selection: TypeAlias = Mapping[str, Label | Iterable[Label]] | Names
Reference: TypeAlias = Label | Mapping[str, Label] | Iterable[str]

# The arguments that concern Python alone.
_OWN = {"data", "out", "client", "shares", "progress"}
# The options in which True is a label.
_LABELS = {"keep", "drop", "reference"}
# The options that name a file.
_PATHS = {"samples", "cells", "tree", "levels"}


def among(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The options among a function's arguments."""
    return {name: value for name, value in arguments.items() if name not in _OWN}


def encoded(options: Mapping[str, Any]) -> str:
    """The options as JSON."""
    return json.dumps({name: _plain(name, value) for name, value in options.items()})


def _plain(name: str, value: object) -> object:
    match value:
        case np.generic():
            return _plain(name, value.item())
        case bool() if name in _LABELS:
            return str(value)
        case float() if not math.isfinite(value):
            raise OptionsError(f"{name}: {value} is not a number")
        case str() | os.PathLike() if name in _PATHS:
            return os.path.expanduser(value)
        case None | str() | int() | float():
            return value
        case os.PathLike():
            return os.fspath(value)
        case Mapping():
            return {str(key): _plain(name, item) for key, item in value.items()}
        case set() | frozenset():
            # The order of a set changes from one session to the next.
            return _plain(name, sorted(value, key=str))
        case Iterable():
            return [_plain(name, item) for item in value]
    raise OptionsError(f"{name}: a {type(value).__name__} cannot be used here")
