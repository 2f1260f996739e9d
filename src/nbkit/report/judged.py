"""What a report and a summary share."""

from abc import ABC, abstractmethod

from nbkit.model.errors import NotReady


class Judged(ABC):
    @property
    @abstractmethod
    def verdict(self) -> str: ...

    @property
    @abstractmethod
    def headline(self) -> str: ...

    def require_pass(self) -> None:
        """Raise NotReady on any other verdict, which makes papermill exit non-zero."""
        if self.verdict != "pass":
            raise NotReady(f"{self.verdict}: {self.headline}")

    def __repr__(self) -> str:
        return f"{self.verdict.upper()}  {self.headline}"
