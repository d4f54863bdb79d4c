PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
VENV ?= .venv
BIN = $(VENV)/bin

# mypy, import-linter and mkdocstrings cannot follow the package-dir mapping, so they read this copy.
COPY = build/as-installed

.PHONY: demo test test-slow lint docs copy

demo: $(VENV)/installed
	$(BIN)/bodyprior fit demo/person.jpg --background demo/empty.jpg --cues paper --out out/person --overwrite
	$(BIN)/bodyprior track demo/walk.mp4 --keypoints demo/walk.json --cues keypoints --out out/walk --overwrite

test: $(VENV)/installed-dev
	$(BIN)/pytest -q -n 2 --dist loadfile -m "not slow"

# These compile samplers of their own.
test-slow: $(VENV)/installed-dev
	$(BIN)/pytest -q -n 2 --dist loadfile -m slow

lint: $(VENV)/installed-dev copy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PYTHONPATH=$(COPY) $(BIN)/lint-imports --no-cache
	MYPYPATH=$(COPY) $(BIN)/mypy $(COPY)/bodyprior

docs: $(VENV)/installed-dev copy
	$(BIN)/python -m typer bodyprior.cli utils docs --name bodyprior --output build/commands.md
	$(BIN)/mkdocs build --strict

copy:
	@rm -rf $(COPY) && mkdir -p $(COPY) && cp -r api $(COPY)/bodyprior && cp -r models cues inference $(COPY)/bodyprior

$(BIN)/pip:
	@$(PYTHON) -c '' 2>/dev/null || { \
	  echo "$(PYTHON) was not found. Install it with 'uv python install $(PYTHON_VERSION)', with" \
	    "'pyenv install $(PYTHON_VERSION)' or from python.org, or run 'make PYTHON=/path/to/python$(PYTHON_VERSION)'." >&2; \
	  exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	@touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@ $(VENV)/installed
