"""Node profiles, and captures of `nvidia-smi -q -x`."""

import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import yaml
from msgspec.structs import asdict, replace

from nbkit.model.node import Gpu, Node
from nbkit.model.platforms import arch_name
from nbkit.readers.pasted import without_surroundings
from nbkit.readers.source import Source
from nbkit.readers.yaml_tree import Document, Tree, is_null

FORMAT = 1
MOST_GPUS = 128
VERSION = r"\d{1,9}(\.\d{1,9})*"
_TEXT, _WHOLE = (r".*", "text"), (r"\d{1,12}", "a whole number")
_NODE_KEYS = {
    "format": (str(FORMAT), f"{FORMAT}, the only format that this nbkit reads"),
    "name": _TEXT,
    "system": _TEXT,
    "arch": (r"[\w-]+", "one word, such as x86_64"),
    "cpu": _TEXT,
    "cores": _WHOLE,
    "memory_mib": _WHOLE,
    "glibc": (VERSION, "a version, such as 2.28"),
    "driver": (VERSION, "a version, such as 550.54.14"),
    "driver_cuda": (VERSION, "a version, such as 12.4"),
}
_GPU_KEYS = {
    "model": _TEXT,
    "count": (r"[1-9]\d?|1[01]\d|12[0-8]", f"a whole number from 1 to {MOST_GPUS}"),
    "capability": (r"\d\d?\.\d", "a compute capability, such as 8.0"),
    "memory_mib": _WHOLE,
}


def read_node(path: Path) -> Node:
    source = without_surroundings(Source.read(path))
    if start := source.find(r"\s*<nvidia_smi_log"):
        return _capture(source.without(range(start)))
    return _profile(Document(source))


def profile_text(node: Node) -> str:
    """The lasting facts of a node, as a file that `read_node` reads."""
    kinds = Counter(replace(gpu, uuid=None) for gpu in node.gpus or ())
    gpus = [
        {key: value for key in _GPU_KEYS if (value := {**asdict(gpu), "count": n}[key])}
        for gpu, n in kinds.items()
    ]
    facts = {key: value for key in _NODE_KEYS if (value := {**asdict(node), "format": FORMAT}[key])}
    listed = {} if node.gpus is None else {"gpus": gpus}
    body = yaml.safe_dump(facts | listed, sort_keys=False, allow_unicode=True)
    return f"# A node, for `nbkit check --target`. Edit freely; what is left out counts as unknown.\n{body}"


def _profile(document: Document) -> Node:
    fields = dict(document.root)
    if not fields:
        raise document.source.error(None, "it describes no node")
    listed = fields.pop("gpus", None)
    facts: dict[str, object] = {"name": document.source.path.stem, **_checked(document, fields, _NODE_KEYS)}
    if listed is not None and not is_null(listed):
        gpus = []
        for entry in document.items(listed, "gpus"):
            gpu = _checked(
                document,
                {"model": entry} if isinstance(entry, str) else document.fields(entry, "a GPU"),
                _GPU_KEYS,
            )
            if "model" not in gpu:
                raise document.source.error(entry.line, "this GPU has no `model:`")
            gpus += [gpu] * int(gpu.get("count", 1))
        facts["gpus"] = gpus
    node = msgspec.convert(facts, Node, strict=False)
    return replace(node, arch=node.arch and arch_name(node.arch))


def _checked(document: Document, fields: dict[str, Tree], keys: dict[str, tuple[str, str]]) -> dict[str, str]:
    facts = {}
    for key, tree in fields.items():
        if key not in keys:
            known = ", ".join([*keys, "gpus"] if keys is _NODE_KEYS else keys)
            raise document.source.error(tree.line, f"unknown key `{key}`; the keys here are {known}")
        pattern, expected = keys[key]
        if text := document.text(tree, key):
            if not re.fullmatch(pattern, text, re.ASCII):
                raise document.source.error(tree.line, f"{key} should be {expected}, not {text!r}")
            facts[str(key)] = str(int(text)) if keys[key] is _WHOLE else text
    return facts


def _capture(source: Source) -> Node:
    """It names neither the CPU nor a compute capability. With its DOCTYPE gone, no entity can expand."""
    document = "".join(source.text.partition("</nvidia_smi_log>")[:2])
    try:
        log = ElementTree.fromstring(document)
    except ElementTree.ParseError as error:
        raise source.error(
            error.position[0], f"not a whole `nvidia-smi -q -x` capture: {error.msg.partition(':')[0]}"
        ) from None

    def number(element: ElementTree.Element, path: str) -> str | None:
        found = re.match(VERSION, element.findtext(path, "").strip())  # any leaf can be N/A
        return found[0] if found else None

    gpus = []
    for gpu in log.findall("gpu"):
        memory = number(gpu, "fb_memory_usage/total")
        gpus.append(
            Gpu(
                gpu.findtext("product_name", "").strip() or "unnamed GPU",
                memory_mib=int(float(memory)) if memory else None,
            )
        )
    return Node(
        source.path.stem,
        driver=number(log, "driver_version"),
        driver_cuda=number(log, "cuda_version"),
        gpus=tuple(gpus),
    )
