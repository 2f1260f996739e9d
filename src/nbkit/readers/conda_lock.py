"""conda-lock's files."""

from nbkit.model.platforms import conda_platform
from nbkit.model.stack import Package, Stack
from nbkit.readers.packages import channels_of, exactly, from_archive
from nbkit.readers.source import Source
from nbkit.readers.yaml_tree import Document, Tree


def recognises(source: Source) -> bool:
    return bool(source.find(r"package:\s*$") and source.find(r"metadata:|[-\s]+manager:"))


def read(source: Source, arch: str) -> list[Stack]:
    document = Document(source.from_first("(version|metadata|package):"))
    entries = [
        (entry.line, document.fields(entry, "a package"))
        for entry in document.items(document.root.get("package"), "package")
    ]
    listed = document.texts(
        document.fields(document.root.get("metadata"), "metadata").get("platforms"), "platforms"
    )
    used = [document.text(fields.get("platform"), "platform") for _, fields in entries]
    platforms = tuple(dict.fromkeys(map(str, [*listed, *used])))
    chosen = conda_platform(arch) if conda_platform(arch) in platforms else "".join(platforms[:1])
    packages = [
        _package(document, *entry)
        for entry, platform in zip(entries, used, strict=True)
        if platform == chosen
    ]
    return [source.stack("conda-lock", packages, channels=channels_of(packages), platforms=platforms)]


def _package(document: Document, line: int, fields: dict[str, Tree]) -> Package:
    name, version, manager, url = (
        document.text(fields.get(key), key) for key in ("name", "version", "manager", "url")
    )
    if not name or not version:
        raise document.source.error(line, "this package lacks a name or a version")
    if manager == "conda" and url:
        return from_archive(url, document.source, line)
    return exactly(
        name,
        version,
        "pip" if manager == "pip" else "conda",
        document.source.origin(line, f"{name} {version}"),
    )
