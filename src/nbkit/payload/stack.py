"""The stack as its own Python sees it."""

import ctypes
import importlib
import importlib.util
import json
import platform
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any, Dict, Optional

from .journal import Journal

MODULES = {"tensorflow": "tensorflow", "pytorch": "torch", "jax": "jax", "mxnet": "mxnet"}
HOROVOD_FEATURES = ("mpi", "gloo", "nccl", "cuda", "rocm", "ddl", "ccl")


def probe_python(journal: Journal) -> None:
    journal.record(
        python=platform.python_version(),
        present=[name for name, module in MODULES.items() if is_present(module)],
        has_horovod=is_present("horovod"),
        launcher=launcher(),
    )


def probe_framework(journal: Journal, name: str) -> None:
    framework = importlib.import_module(MODULES[name])
    journal.record(version=str(framework.__version__), cuda_build=is_cuda_build(name, framework))
    if name != "jax" and is_present("horovod") and name in horovod_metadata(default={name: None}):
        journal.record(horovod=horovod_build(name))


def is_present(module: str) -> bool:
    spec = importlib.util.find_spec(module)
    return bool(spec and spec.has_location)  # an uninstall can leave an empty folder behind


def is_cuda_build(name: str, framework: Any) -> bool:
    if name == "tensorflow":
        return bool(framework.test.is_built_with_cuda())
    return name == "pytorch" and framework.version.cuda is not None


def horovod_metadata(default: Dict[str, Optional[str]]) -> Dict[str, Optional[str]]:
    """The frameworks that Horovod was built against. Releases before 0.21.1 do not say."""
    spec = importlib.util.find_spec("horovod")
    path = Path(str(spec and spec.origin)).with_name("metadata.json")
    return dict(json.loads(path.read_text())) if path.exists() else default


def horovod_build(name: str) -> Dict[str, object]:
    extension = importlib.import_module("horovod." + MODULES[name])
    return {
        "version": importlib.import_module("horovod").__version__,
        "built_with": [part for part in HOROVOD_FEATURES if getattr(extension, part + "_built", bool)()],
        "built_against": horovod_metadata(default={}).get(name),
        "mpi": loaded_mpi(),
    }


def loaded_mpi() -> Optional[Dict[str, str]]:
    """The MPI library that the loader really chose, in its own words."""
    maps = Path("/proc/self/maps").read_text(errors="replace")
    found = re.search(r" (/.*/libmpi(?:_ibm|_cray|ch)?\.so[.\d]*)$", maps, re.MULTILINE)
    if not found:
        return None
    text = ctypes.create_string_buffer(1 << 14)  # more than any MPI_MAX_LIBRARY_VERSION_STRING
    # One of the few calls that MPI allows before MPI_Init.
    ctypes.CDLL(found.group(1)).MPI_Get_library_version(text, ctypes.byref(ctypes.c_int()))
    return {"path": found.group(1), "banner": banner(text.value)}


def launcher() -> Optional[Dict[str, str]]:
    path = shutil.which("mpiexec") or shutil.which("mpirun")
    if not path:
        return None
    try:
        said = subprocess.run([path, "--version"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
    except OSError as error:
        said = str(error).encode()
    return {"path": path, "banner": banner(said)}


def banner(said: bytes) -> str:
    """Up to the end of the first version number: the build details that follow run to pages."""
    text = " ".join(said.decode(errors="replace").split())[:200]
    found = re.match(r".*?(?<= )v?\d+\.\d[\w.]*", text)
    return found.group(0) if found else text
