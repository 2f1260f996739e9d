"""The parameters of a notebook."""

import ast
from pathlib import Path

import nbformat
from IPython.core.inputtransformer2 import TransformerManager

from nbkit.model.errors import InputError


def parameter_names(path: Path) -> set[str]:
    """Whatever its cell tagged `parameters` assigns. papermill's own reader misses `a = f(b=1)`."""
    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), 4)
        tagged = [cell.source for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())]
        tree = ast.parse(TransformerManager().transform_cell("".join(tagged[:1])))
    except SyntaxError as error:
        raise InputError(f"{path}: its parameters are not Python: {error.msg}") from None
    except nbformat.reader.NotJSONError as error:
        raise InputError(
            f"{path} is not a Jupyter notebook, or its JSON is broken: {error.__cause__}"
        ) from None
    except OSError:
        raise
    except Exception:  # nbformat has errors of every class for JSON of another shape
        raise InputError(f"{path} is not a Jupyter notebook") from None
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}
