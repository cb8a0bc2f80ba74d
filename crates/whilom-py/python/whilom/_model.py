"""The keywords `model` and `embed`, which make searches go by meaning."""

import os
from collections.abc import Callable, Iterable
from typing import SupportsFloat, TypeAlias

from . import _native
from ._errors import input_error

Model: TypeAlias = str | os.PathLike[str]
Embed: TypeAlias = Callable[[list[str]], Iterable[Iterable[SupportsFloat]]]


def load(model: Model | None, embed: Embed | None) -> _native.Model | None:
    if embed is None:
        return None if model is None else _native.Model.load(model)
    if not isinstance(model, str | None):
        raise input_error("with embed, model is the name that its vectors are stored under; give a string")
    return _native.Model.of_function(model, embed)
