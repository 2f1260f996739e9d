"""Where something was read."""

from pathlib import PurePath

from msgspec import Struct


class Origin(Struct, frozen=True):
    file: str
    line: int | None
    text: str

    def __str__(self) -> str:
        name = PurePath(self.file).name
        return f"{name}:{self.line}  {self.text}" if self.line else f"{name}  {self.text}"
