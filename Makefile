PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
CACHE := _build/.jupyter_cache
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: book test notebooks lab benchmarks

## Execute every notebook, one on each core, and render _build/html/index.html.
book: $(READY)
	rm -rf _build
	mkdir -p $(CACHE)
	$(BIN)/jcache notebook -p $(CACHE) add notebooks/*.ipynb
	OMP_NUM_THREADS=1 $(BIN)/jcache project -p $(CACHE) execute --executor local-parallel --timeout 900
	$(BIN)/jupyter-book build --all --warningiserror --keep-going .

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest
	$(BIN)/pytest --nbval --nbval-current-env notebooks/*.ipynb

## Execute the .py sources and store their outputs. ONLY="a b" picks some.
notebooks: $(READY)
	$(BIN)/python tools/refresh_notebooks.py $(ONLY)

lab: $(READY)
	$(BIN)/jupyter lab notebooks

## Time us beside the peers, and store the tables that the book shows. ONLY="a b" picks some.
benchmarks: $(READY)
	$(BIN)/uv pip install --quiet --python .venv -c requirements.txt -e ".[benchmark]"
	$(BIN)/python -m benchmarks $(ONLY)

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "aggmdp needs Python 3.11 or later; set PYTHON")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode -r requirements.txt -e .
	touch $@
