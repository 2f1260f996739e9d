"""Builds what Binder would, but for the image, and measures its memory in use."""

import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from browser import Dashboard, expect, lab_server, new_page  # noqa: E402


def build(home):
    """As repo2docker does: the repository is the home folder, and postBuild runs in the environment."""
    subprocess.run(["git", "clone", "--quiet", ROOT, home], check=True)
    create = [sys.executable, "-m", "nbkit", "create", home / "binder/environment.yml"]
    prefix = subprocess.check_output(create, env={**os.environ, "NBKIT_CACHE": "conda"}, text=True).strip()
    for name in ("NBKIT_CACHE", "VIRTUAL_ENV", "XDG_CACHE_HOME"):
        os.environ.pop(name, None)
    os.environ.update(HOME=str(home), CONDA_PREFIX=prefix, JUPYTER_CONFIG_DIR=str(home / ".jupyter"))
    os.environ["MEM_LIMIT"] = str(2 << 30)  # as Binder tells its servers; nothing enforces it here
    os.environ["PATH"] = f"{prefix}/bin:/usr/bin:/bin"
    subprocess.run(["binder/postBuild"], cwd=home, check=True, stdout=subprocess.DEVNULL)
    return f"{prefix}/bin/python"


def peak_of(server, work):
    """In MiB of PSS, which counts a page that several processes share only once."""
    samples, is_over = [], threading.Event()

    def sample():
        while not is_over.wait(0.1):
            with suppress(psutil.Error):
                samples.append(sum(each.memory_full_info().pss for each in (server, *server.children(True))))

    threading.Thread(target=sample, daemon=True).start()
    work()
    is_over.set()
    return max(samples) / 2**20


def main(home):
    with lab_server(home, build(home)) as (server, address), new_page() as page:
        board = Dashboard(page)

        def run_from_the_dashboard():
            page.goto(address.format("lab"))
            board.run_all_cells()
            expect(board.row("horovod-cpu")).to_contain_text("Installed")
            board.button("Run").click()
            expect(board.report.locator(".verdict")).to_have_text("PASS")

        def work_through(lesson, last_words):
            page.goto(address.format(f"lab/tree/notebooks/workshop/{lesson}.ipynb"))
            page.wait_for_function(
                f"window.jupyterapp?.shell.currentWidget?.title.label.includes('{lesson}')"
            )
            board.run_all_cells(shows=page.locator(".jp-OutputArea").get_by_text(last_words).first)

        server = psutil.Process(server.pid)
        print(f"Dashboard and a run of 2 ranks: {peak_of(server, run_from_the_dashboard):.0f} MiB of 2,048")
        for lesson, last_words in (("2_allreduce", "step 30"), ("5_reproduce", "Bit-identical to")):
            peak = peak_of(server, lambda: work_through(lesson, last_words))  # noqa: B023
            print(f"Then {lesson}, with the earlier kernels left open: {peak:.0f} MiB of 2,048")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(Path(folder, "home"))
