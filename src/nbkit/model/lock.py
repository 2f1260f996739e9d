"""What nbkit keeps in a conda-lock file beyond what that format has keys for."""

from typing import Annotated

from msgspec import Meta, Struct

from nbkit.model.stack import MODULE_NAME, VARIABLE_NAME, Recipe

FORMAT = 1
KEY = "nbkit"  # under metadata.custom_metadata, as JSON
BUILT = "build"  # the category of what is compiled against the rest, which other tools then leave out


class LockExtras(Struct, frozen=True, omit_defaults=True):
    format: int
    name: str = ""
    title: str = ""
    variables: dict[Annotated[str, Meta(pattern=rf"^{VARIABLE_NAME}\Z")], str] = {}
    modules: tuple[Annotated[str, Meta(pattern=rf"^{MODULE_NAME}\Z")], ...] = ()
    recipe: Recipe = Recipe()  # for all that has no hash
