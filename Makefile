PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install test lint reference demo

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev,encoder]'
	touch $@

# SLOW=1 adds the long end-to-end tests.
test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile \
		$(if $(SLOW),,-m 'not slow')

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

reference: $(INSTALLED)
	$(BIN)/python -m local.generate_reference

demo: $(INSTALLED)
	test -f exp/demo/misaki-0.9.4-py3-none-any.whl || \
		$(BIN)/pip download --quiet --no-deps --ignore-requires-python --dest exp/demo misaki==0.9.4
	$(BIN)/python -m local.demo exp/demo/misaki-0.9.4-py3-none-any.whl exp/demo
