"""Reads a stack, whatever its format."""

from pathlib import Path

from nbkit.model.stack import Stack
from nbkit.readers import conda_environment
from nbkit.readers.installed import read_installed
from nbkit.readers.source import Source


def read_stack(path: Path, arch: str) -> Stack:
    if path.is_dir():
        return read_installed(path)
    source = Source.read(path)
    if not conda_environment.recognises(source):
        raise source.error(None, "not a conda environment file: it has no `dependencies:` list")
    return conda_environment.read(source, arch)
