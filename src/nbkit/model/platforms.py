"""CPU architectures, under the names that each ecosystem gives them."""

ARCHES = ("x86_64", "aarch64", "ppc64le")
_ALIASES = {
    "amd64": "x86_64",
    "x64": "x86_64",
    "64": "x86_64",
    "arm64": "aarch64",
    "ppc64el": "ppc64le",
    "power9": "ppc64le",
}


def arch_name(written: str) -> str:
    """As `uname -m` prints it."""
    name = written.strip().lower().removeprefix("linux-").replace("-", "_")
    return _ALIASES.get(name, name)


def conda_platform(arch: str) -> str:
    name = arch_name(arch)
    return "linux-64" if name == "x86_64" else f"linux-{name}"
