"""conda's `# [linux and not aarch64]` line selectors."""

import ast
import re

from nbkit.readers.source import Source

_SELECTOR = re.compile(r"\s*[^#\s][^#]*#\s*\[([^\[\]]{1,200})\]\s*$")
_TRUE_ON = {
    "x86_64": {"x86_64", "x86", "linux64"},
    "aarch64": {"aarch64", "arm64", "linux_aarch64"},
    "ppc64le": {"ppc64le", "linux_ppc64le"},
}
_OTHER_PLATFORMS = {"win", "win32", "win64", "osx", "osx64", "osx_arm64", "linux32", "s390x", "armv7l"}
_NAMES = {"linux", "unix", *_OTHER_PLATFORMS}.union(*_TRUE_ON.values())


def selected(source: Source, arch: str) -> Source:
    """Without the lines meant for other platforms."""
    selectors = ((number, _SELECTOR.match(line)) for number, line in source.numbered() if "[" in line)
    return source.without({number for number, found in selectors if found and not holds(found[1], arch)})


def holds(selector: str, arch: str) -> bool:
    """Anything but a condition on the platform is an ordinary comment, and holds."""
    try:
        return _value(
            ast.parse(selector.strip(), mode="eval").body, {"linux", "unix", *_TRUE_ON.get(arch, ())}
        )
    except (SyntaxError, ValueError):
        return True


def _value(node: ast.expr, true: set[str]) -> bool:
    match node:
        case ast.Name(id=name) if name in _NAMES:
            return name in true
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return not _value(operand, true)
        case ast.BoolOp(op=operator, values=values):
            return (all if isinstance(operator, ast.And) else any)([_value(value, true) for value in values])
    raise ValueError("not a platform selector")
