"""What is committed, and what is shipped."""

import subprocess
import sys
import zipfile

import nbformat
import pytest
from helpers import ROOT

from nbkit.model.request import Request

NOTEBOOKS = sorted([*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/workshop/*.ipynb")])


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_has_no_outputs(path):
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(path))


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/0*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_of_a_run_takes_every_option(path):
    cells = code_cells(path)
    (parameters,) = (cell.source for cell in cells if "parameters" in cell.metadata.get("tags", ()))
    names = {line.split()[0] for line in parameters.splitlines()}
    assert names >= {"stack", "out", *Request.__struct_fields__}


def test_the_wheel_carries_the_notebooks_and_stacks(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall("site")
        shipped = set(wheel.namelist())
    assert {
        f"nbkit/bundled/{path.relative_to(ROOT)}" for path in [*NOTEBOOKS, *ROOT.glob("envs/**/*.yml")]
    } <= shipped
    listing = subprocess.check_output(
        [sys.executable, "-m", "nbkit", "stacks", "--format=json"], cwd="site", text=True
    )
    assert "site/nbkit/bundled/envs/horovod-cpu.yml" in listing
