"""Execute the notebooks' .py sources, and store each with its outputs as the paired .ipynb."""

import sys
import time
from pathlib import Path

import jupytext
import nbformat
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).resolve().parents[1] / "notebooks"


def refresh(source: Path) -> None:
    notebook = jupytext.read(source)
    # Fixed ids and no timings keep the diffs to what changed.
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        cell.metadata.pop("lines_to_next_cell", None)
    resources = {"metadata": {"path": NOTEBOOKS}}
    NotebookClient(notebook, record_timing=False, resources=resources).execute()
    notebook.metadata = {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
    }
    nbformat.write(notebook, source.with_suffix(".ipynb"))


if __name__ == "__main__":
    chosen = [NOTEBOOKS / f"{name}.py" for name in sys.argv[1:]]
    for path in chosen or sorted(NOTEBOOKS.glob("*.py")):
        started = time.perf_counter()
        refresh(path)
        print(f"{path.stem}: {time.perf_counter() - started:.1f} s")
