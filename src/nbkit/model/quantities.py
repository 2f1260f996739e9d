"""Numbers that rules divide by or count with. A stored run that breaks these bounds is refused as damaged."""

from typing import Annotated

from msgspec import Meta

Count = Annotated[int, Meta(ge=1, le=2**53)]
Duration = Annotated[float, Meta(gt=0, lt=1e9)]  # in seconds
