PYTHON ?= python3
BIN = .venv/bin

.PHONY: tune test lint bench wheel

tune: .venv  ## a short search on the built-in sample
	$(BIN)/python -m platform.tune --space apn_lw_jrl --data sample --vectors random --trials 12

test: .venv lint
	$(BIN)/python -m pytest -n 2 --dist loadscope

lint: .venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Needs FewRel and GloVe: they are downloaded unless RELATUNE_DATA and RELATUNE_VECTORS name copies.
bench: .venv
	$(BIN)/python -m benchmarks.step
	$(BIN)/python -m benchmarks.footprint
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.search

wheel: .venv
	$(BIN)/python -m build --wheel --no-isolation

.PHONY: .venv
.venv: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev,s3]"
	touch $@
