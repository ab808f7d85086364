PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
PACKAGES := evaluators envs agents arena experiments app

.PHONY: install demo test examples lint types notebooks

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[cluster,dev]"
	touch $@

demo: $(INSTALLED)
	$(BIN)/peaktower train tripeaks

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -ra -m "not manual"

examples: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -ra -m manual

lint: $(INSTALLED) types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache

# mypy cannot follow the editable install, so it is shown the checkout under the package's name.
types: $(INSTALLED)
	mkdir -p .venv/mypy && ln -sfn "$(CURDIR)" .venv/mypy/peaktower
	cd .venv/mypy && MYPYPATH=. ../bin/mypy --config-file "$(CURDIR)/pyproject.toml" $(PACKAGES:%=-p peaktower.%)

notebooks: $(INSTALLED)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[notebooks]"
	$(BIN)/jupyter lab notebooks
