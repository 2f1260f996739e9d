"""How a process of the payload ended."""

import signal
from typing import Literal

from msgspec import Struct

# Why the watchdog ended it. `failure` is a job whose ranks had no hope left; `abandoned`, one without nbkit.
Ending = Literal["failure", "hang", "deadline", "abandoned", "interrupt"]


class Process(Struct, frozen=True, kw_only=True):
    error: str | None = None  # a traceback
    failed_at: float | None = None
    crash: str = ""  # Python's stacks at a fatal signal
    exit_code: int | None = None  # negative for a signal; None unless it ended by itself
    ended_at: float | None = None
    stopped_in_state: str | None = None  # as in `ps`, if nbkit or the launcher ended it
    stack: str = ""  # Python's stacks then
    import_seconds: float | None = None

    @property
    def death(self) -> str | None:
        """What ended it, if not an exception."""
        if self.exit_code and self.exit_code < 0:
            return f"Killed by signal {-self.exit_code}: {signal.strsignal(-self.exit_code)}"
        return self.crash.splitlines()[0] if self.crash else None
