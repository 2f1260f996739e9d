"""Can all lines on one package hold at once?"""

from collections import defaultdict
from collections.abc import Iterator

from nbkit.model.finding import Check, Finding
from nbkit.model.stack import Package
from nbkit.model.versions import allowed
from nbkit.rules.case import Case
from nbkit.rules.components import joint_spec
from nbkit.rules.excerpts import lines_at
from nbkit.rules.reproducibility import REPEATABLE
from nbkit.rules.wording import listing

CONTRADICTION = Check("contradictory-pins", "No version satisfies all lines on a package.", source=REPEATABLE)


def judge_contradictions(case: Case) -> Iterator[Finding]:
    same: dict[tuple[str, str], list[Package]] = defaultdict(list)
    for package in case.stack.packages:
        if package.spec and package.manager != "system":
            same[package.name, package.manager].append(package)
    components = {each.package.name: each.name for candidates in case.parts.values() for each in candidates}
    for (name, _), packages in same.items():
        is_pin = len(packages) == 1 and packages[0].version
        if not is_pin and not case.is_installed and allowed(joint_spec(packages)).is_empty:
            yield CONTRADICTION.failed(
                f"No version of {name} satisfies all that the stack asks of it.",
                components=(components[name],) if name in components else (),
                evidence=lines_at(package.origin for package in packages),
                fix=f"Ask for one version: {listing((package.origin.text for package in packages), 'or')}.",
            )
