PYTHON ?= python3
BIN = .venv/bin

.PHONY: tune test quick models lint docs bench starter extractor-starter wheel

tune: .venv  ## a short search on the built-in sample
	$(BIN)/python -m platform.tune --space apn_lw_jrl --data sample --vectors random --trials 12

test: .venv lint docs models
	$(BIN)/python -m pytest -n 2 --dist loadscope --no-loadscope-reorder

quick: .venv  ## without Ray, servers or the training of every method
	$(BIN)/python -m pytest -n 2 --dist loadscope -m "not slow"

# Tests that need one of these skip if it cannot be downloaded.
models: .venv
	-$(BIN)/python -c "from trainables.encoders.transformer import TINY, load_backbone; load_backbone(TINY)"
	-$(BIN)/python -c "from relatune.starters.weights import load_starter; load_starter()"
	-$(BIN)/python -m pip show --quiet en_core_web_sm || $(BIN)/python -m spacy download en_core_web_sm

lint: .venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
docs: .venv  ## the manual, in site/
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict --quiet
# Needs FewRel and GloVe: they are downloaded unless RELATUNE_DATA and RELATUNE_VECTORS name copies.
bench: .venv
	$(BIN)/python -m benchmarks.step
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.footprint
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.search
	$(BIN)/python -m benchmarks.pool
	$(BIN)/python -m benchmarks.waiting

# Downloads FewRel and Re-DocRED, unless OPTIONS names copies with --fewrel and --redocred.
starter: .venv  ## train the built-in starter again
	$(BIN)/python -m platform.workflows.starter classifier $(OPTIONS)

extractor-starter: .venv  ## and that of the extractor, whose README says what OPTIONS must name
	$(BIN)/python -m platform.workflows.starter extractor $(OPTIONS)

wheel: .venv
	$(BIN)/python -m build --wheel --no-isolation

.PHONY: .venv
.venv: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev,s3,spacy]"
	touch $@
