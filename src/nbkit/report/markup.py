"""Renders HTML templates, and makes text safe to print."""

import re
from functools import cache
from typing import TYPE_CHECKING

from nbkit.rules.wording import label, listing, rank_numbers
from nbkit.store.secrets import Redactor
from nbkit.system.streams import ESCAPES

if TYPE_CHECKING:
    import jinja2

COLOURS = {
    "pass": "#1a7f37",
    "fail": "#c62828",
    "warn": "#9a6700",
    "slower": "#cc6d00",
    "unknown": "#5b4bb7",
    "incomplete": "#5b4bb7",
    "skip": "#66707b",
}
_REPORT_PACKAGE = __name__.rpartition(".")[0]
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Mask secrets, and remove control characters, which can affect a terminal and are invalid in XML."""
    return Redactor().text(_CONTROLS.sub("", ESCAPES.sub("", text)))


def with_code(text: str) -> str:
    """Escape text for HTML, and show what is between backticks as code."""
    import html

    from jinja2.filters import do_mark_safe

    return do_mark_safe(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", html.escape(text)))


def render(template: str, **values: object) -> str:
    return render_from(_REPORT_PACKAGE, template, **values)


def render_from(package: str, template: str, /, **values: object) -> str:
    """Render a template of `package`. It can import the report's templates."""
    return printable(_templates(package).get_template(template).render(**values))


@cache
def _templates(package: str) -> "jinja2.Environment":
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(each) for each in (package, _REPORT_PACKAGE)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(colours=COLOURS, label=label, listing=listing, rank_numbers=rank_numbers)
    templates.filters["with_code"] = with_code
    return templates
