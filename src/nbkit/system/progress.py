"""Progress goes to standard error, which `nbkit run` relays from its kernel."""

import sys


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def size_text(size: float) -> str:
    """Bytes in the decimal units that downloads are quoted in."""
    if size >= 1e9:
        return f"{size / 1e9:.1f} GB"
    return f"{size / 1e6:.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"
