"""Installs this checkout into the venv that runs this script: `python tools/fill_venv.py [EXTRA]`.

pip fetches uv, and uv does the rest with pip's settings, several times as fast. If it cannot, pip does.
The venv need not have a pip of its own yet.
"""

import os
import re
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from tempfile import NamedTemporaryFile

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "src"))

from nbkit.environments.pypi import settings as pip  # noqa: E402

BASE_PYTHON = str(Path(sys.executable).resolve())


def succeeds(*command: str, variables: dict[str, str] | None = None) -> bool:
    return subprocess.run(command, cwd=ROOT, env=variables).returncode == 0


def find_pip() -> tuple[list[str], pip.Settings]:
    """Return a command for pip, and its settings.

    Giving the venv a pip first takes longer than all of uv's work, so prefer that of the Python behind it.
    """
    own = [sys.executable, "-m", "pip"]
    command = own if find_spec("pip") else [BASE_PYTHON, "-m", "pip", f"--python={sys.executable}"]
    listing = subprocess.run([*command, "config", "list"], capture_output=True, text=True)
    if listing.returncode and command is not own:  # there is none, or it is too old for --python
        if not succeeds(BASE_PYTHON, "-m", "venv", sys.prefix):
            sys.exit(1)
        command, listing = own, subprocess.run([*own, "config", "list"], capture_output=True, text=True)
    return command, pip.parse_settings(listing.stdout.splitlines())


def install_with_uv(project: str, pip_command: list[str], settings: pip.Settings) -> bool:
    (uv,) = re.findall(r'"(uv>=.*?)"', (ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    if pip.needs_pip(settings) or not succeeds(*pip_command, "install", "--quiet", uv):
        return False
    with NamedTemporaryFile("w", encoding="utf-8") as file:  # an index's address can hold a password
        file.write("\n".join(pip.with_settings(settings, [f"--editable {project}"])))
        file.flush()
        options = ["--quiet", "--no-config", f"--python={sys.executable}", f"--requirement={file.name}"]
        variables = {**pip.UV_DEFAULTS, **os.environ, **pip.uv_variables(settings)}
        return succeeds(sys.executable, "-m", "uv", "pip", "install", *options, variables=variables)


def main() -> None:
    project = f".[{sys.argv[1]}]" if sys.argv[1:] else "."
    pip_command, settings = find_pip()
    if not install_with_uv(project, pip_command, settings):
        print("Installing with pip, which is slower than uv", file=sys.stderr)
        if not succeeds(*pip_command, "install", "--quiet", "--no-compile", "--editable", project):
            sys.exit(1)
    # Where PYTHONDONTWRITEBYTECODE is set, every command would otherwise be five times as slow.
    folders = ["src", sysconfig.get_path("purelib")]
    succeeds(sys.executable, "-m", "compileall", "-qq", "-j0", "-x", "/site-packages/.+/tests/", *folders)


if __name__ == "__main__":
    main()
