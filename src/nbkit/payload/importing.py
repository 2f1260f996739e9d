"""Imports a framework, in less time than Python would."""

import gc
import importlib
from typing import Any


def import_for_good(name: str) -> Any:
    """A framework's objects all live to the end. Sifting them costs a third of an import and its exit."""
    gc.disable()
    try:
        return importlib.import_module(name, __package__)
    finally:
        getattr(gc, "freeze", gc.enable)()  # Python 3.6 has none
        gc.enable()
