"""Records exactly what an environment contains, so that a run can be repeated."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace
from tqdm import tqdm

from nbkit.environments.conda.mirrors import at_original_channel
from nbkit.environments.pypi.local_inputs import path_of_url, source_digest
from nbkit.environments.seal import edits_of
from nbkit.model.inventory import Artifact, Inventory
from nbkit.readers.stacks.inventory import read_artifacts
from nbkit.store.files import file_sha256
from nbkit.store.memos import remembered


def take_inventory(prefix: str, container: str = "") -> Inventory:
    return Inventory(
        tuple(_with_source(at_original_channel(each)) for each in read_artifacts(Path(prefix)))
        if prefix
        else (),
        edits_of(Path(prefix)) if prefix else None,
        _image_sha256(Path(container)) if Path(container).is_file() else "",
    )


def _with_source(artifact: Artifact) -> Artifact:
    with suppress(OSError):
        if artifact.is_folder and (folder := path_of_url(artifact.url)).is_dir():
            return replace(artifact, source_digest=source_digest(folder))
    return artifact


def _image_sha256(image: Path) -> str:
    """The image's SHA-256. Images are gigabytes in size, so the result is cached until the file changes."""
    status = image.stat()
    identity = ascii((image.resolve(), status.st_size, status.st_ctime_ns))
    return remembered(identity.encode(), str, lambda: _read_image(image, status.st_size))


def _read_image(image: Path, size: int) -> str:
    with tqdm(desc="Reading the image", total=size, unit="B", unit_scale=True, delay=2) as progress:
        return file_sha256(image, progress.update)
