from pathlib import Path

import pytest

jupytext = pytest.importorskip("jupytext", reason="the book's tools are not installed")
ROOT = Path(__file__).parents[1]
NAMES = sorted({path.stem for path in (ROOT / "notebooks").glob("*.*py*") if path.is_file()})


def read(name, suffix):
    return jupytext.read(ROOT / "notebooks" / f"{name}{suffix}").cells


def content(cells):
    return [
        (c.cell_type, c.source, c.metadata.get("tags"), c.metadata.get("mystnb")) for c in cells
    ]


@pytest.mark.parametrize("name", NAMES)
def test_pair_is_in_sync_and_in_the_book(name):
    assert content(read(name, ".py")) == content(read(name, ".ipynb")), "run make notebooks"
    assert f"notebooks/{name}\n" in (ROOT / "_toc.yml").read_text()


@pytest.mark.parametrize("name", NAMES)
def test_notebook_was_executed_cleanly_from_top_to_bottom(name):
    code = [cell for cell in read(name, ".ipynb") if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell.outputs]
    assert outputs
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
