PYTHON ?= python3
OLDEST_PYTHON ?= python3.11
NEWEST_PYTHON ?= python3.14
BIN := .venv/bin
INSTALLED := .venv/installed
PACKAGES := evaluators envs agents arena experiments app

.PHONY: install demo test test-lowest test-newest test-libraries test-language test-real-model examples lint types docs notebooks

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[chat,cluster,datasets,dev,jax,openspiel,peers]"
	touch $@

demo: $(INSTALLED)
	$(BIN)/peaktower train tripeaks

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -ra -m "not manual and not real_model"

# The targets from here to `test-libraries` each make a new environment, with a kernel cache of its own inside it.
ISOLATED := .venv/isolated
ISOLATED_PYTEST = NUMBA_CACHE_DIR="$(CURDIR)/$(ISOLATED)/$@/kernels" $(ISOLATED)/$@/bin/pytest -ra -p no:cacheprovider
QUICK_TESTS := tests/libraries/test_smoke.py tests/envs
# Pinned, or else the lowest resolution would take their first releases.
TEST_TOOLS := $(shell grep -E '^(httpx|hypothesis|markdown-it-py|pytest)==' constraints.txt)
TORCH := $(shell grep '^torch==' constraints.txt)
X86_TORCH := "$(TORCH); sys_platform == 'linux' and platform_machine == 'x86_64'"

# On x86-64 Linux every torch on PyPI is a CUDA build of gigabytes, so there torch stays at the version that `install`
# uses, and comes through pip, which may be set up to find a CPU build. The test left out fails before Gymnasium 1.2.2
# on CartPole too: two of Gymnasium's own wrappers do not fit together.
test-lowest: $(INSTALLED)
	$(BIN)/uv venv --quiet --clear --python $(OLDEST_PYTHON) $(ISOLATED)/$@
	$(BIN)/pip --python $(ISOLATED)/$@ install --quiet --no-compile --no-deps $(X86_TORCH)
	$(BIN)/uv pip install --quiet --python $(ISOLATED)/$@ --resolution lowest-direct --editable ".[cluster,jax]" \
		$(TEST_TOOLS) $(X86_TORCH)
	$(ISOLATED_PYTEST) $(QUICK_TESTS) -k "not gymnasiums_vector_wrappers"

# The versions of constraints.txt, but for torch: on Arm Linux, 2.10 is PyPI's last build without CUDA.
test-newest: $(INSTALLED)
	$(BIN)/uv venv --quiet --clear --python $(NEWEST_PYTHON) $(ISOLATED)/$@
	grep -v '^torch==' constraints.txt | $(BIN)/uv pip install --quiet --python $(ISOLATED)/$@ --constraint - \
		--editable ".[cluster]" $(TEST_TOOLS) \
		"torch<2.11; sys_platform == 'linux' and platform_machine == 'aarch64'" \
		"$(TORCH); sys_platform != 'linux' or platform_machine != 'aarch64'"
	$(ISOLATED_PYTEST) $(QUICK_TESTS)

# pip resolves Peaktower beside the versions of RLlib, Tianshou and TorchRL that docs/libraries.md names.
test-libraries:
	$(PYTHON) -m venv --clear $(ISOLATED)/$@
	$(ISOLATED)/$@/bin/pip install --quiet --no-compile --editable ".[datasets]" "ray[rllib]==2.61.0" \
		tianshou==2.1.0 torchrl==0.15.0 $(TORCH) $(TEST_TOOLS)
	$(ISOLATED_PYTEST) tests/libraries/test_training_libraries.py

# TRL and Inspect at the versions that the manual names. With the same numba, the kernels of `make test` serve here too.
$(ISOLATED)/language: $(INSTALLED)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $@
	$(BIN)/pip --python $@ install --quiet --no-compile --no-deps $(TORCH)
	$(BIN)/uv pip install --quiet --python $@ --editable ".[chat]" trl==1.21.0 "transformers[serving]==5.27.1" \
		inspect-ai==0.3.299 $(TORCH) $(TEST_TOOLS) $(shell grep -E '^(numba|numpy)==' constraints.txt) || { rm -r $@; false; }

test-language: $(ISOLATED)/language
	$</bin/pytest -ra -p no:cacheprovider tests/libraries/test_language_libraries.py -m "not real_model"

# It takes some minutes, and prints the model's marks.
test-real-model: $(ISOLATED)/language
	$</bin/pytest -ra -s -p no:cacheprovider tests/libraries/test_language_libraries.py -m real_model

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

# The API reference is read from the source, and its reader cannot follow the editable install either.
docs: $(INSTALLED)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[docs]"
	mkdir -p .venv/docs/peaktower
	for package in $(PACKAGES); do ln -sfn "$(CURDIR)/$$package" .venv/docs/peaktower/$$package; done
	$(BIN)/mkdocs build --strict

notebooks: $(INSTALLED)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[notebooks]"
	$(BIN)/jupyter lab notebooks
