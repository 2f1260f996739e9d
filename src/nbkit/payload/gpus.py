"""The driver and the GPUs that this process may use, through NVML."""

import os
from typing import Any, Callable, Dict, Iterator, List

import pynvml


def probe_gpus() -> Dict[str, object]:
    try:
        pynvml.nvmlInit()
        cuda = ask(pynvml.nvmlSystemGetCudaDriverVersion)
        return {
            "driver": pynvml.nvmlSystemGetDriverVersion(),
            "driver_cuda": cuda and f"{cuda // 1000}.{cuda % 1000 // 10}",
            "gpus": [describe(handle) for handle in visible(permitted())],
        }
    except pynvml.NVMLError as error:
        # A CPU node often shares its image, and so the library, with the GPU nodes.
        if error.value in (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED):
            return {"gpus": []}
        return {"driver_error": str(error)}


def ask(query: Callable[..., Any], *arguments: object) -> Any:
    """None where this GPU, driver or user is not given the answer."""
    try:
        return query(*arguments)
    except pynvml.NVMLError as error:
        if error.value in (pynvml.NVML_ERROR_GPU_IS_LOST, pynvml.NVML_ERROR_UNKNOWN):
            raise
        return None


def permitted() -> List[Any]:
    handles = [ask(pynvml.nvmlDeviceGetHandleByIndex, index) for index in range(pynvml.nvmlDeviceGetCount())]
    return [handle for handle in handles if handle is not None]


def visible(handles: List[Any]) -> Iterator[Any]:
    """NVML ignores CUDA_VISIBLE_DEVICES. CUDA reads it up to the first entry that names no GPU."""
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    if chosen is None:
        yield from handles
        return
    for entry in map(str.strip, chosen.split(",")):
        if entry.isdigit():
            named = handles[int(entry) : int(entry) + 1]
        elif entry.startswith("MIG-"):
            named = [ask(pynvml.nvmlDeviceGetHandleByUUID, entry)]
        else:
            named = [
                handle for handle in handles if entry and pynvml.nvmlDeviceGetUUID(handle).startswith(entry)
            ]
        if len(named) != 1 or named[0] is None:
            return
        yield named[0]


def describe(handle: Any) -> Dict[str, object]:
    capability = ask(pynvml.nvmlDeviceGetCudaComputeCapability, handle)
    memory = ask(pynvml.nvmlDeviceGetMemoryInfo, handle)
    return {
        "model": ask(pynvml.nvmlDeviceGetName, handle) or "unnamed GPU",
        "capability": capability and "{}.{}".format(*capability),
        "memory_mib": memory and memory.total >> 20,
        "uuid": ask(pynvml.nvmlDeviceGetUUID, handle),
    }
