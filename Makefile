PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL = $(BIN)/uv pip install --quiet --python $(BIN)/python

.PHONY: demo test test-models docs gallery lint bench constraints

demo: $(VENV)/.installed
	$(BIN)/sdpca demo

# Python compiles only what is imported, and must keep it: many tests start it afresh.
unexport PYTHONDONTWRITEBYTECODE

# ALL=1 adds the tests that are marked slow.
# Idle BLAS and OpenMP threads would otherwise spin on the cores that the other workers need.
test: $(VENV)/.installed-dev
	OPENBLAS_THREAD_TIMEOUT=4 OMP_WAIT_POLICY=passive $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile \
		$(if $(ALL),,-m "not slow")

test-models: $(VENV)/.installed-dev $(VENV)/.installed-models
	$(BIN)/python -c "import torch, transformers"
	$(BIN)/pytest -q tests/speech/layers/test_models.py

# Open site/index.html. It needs no server and no network.
docs: $(VENV)/.installed-docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

# Redraws the committed pictures and docs/tutorial.md. ONLY="tutorial sensors" picks some.
gallery: $(VENV)/.installed-dev
	$(BIN)/python docs/redraw.py $(ONLY)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-bench
	$(BIN)/python benchmarks/unfolding.py
	$(BIN)/python benchmarks/networks.py
	$(BIN)/python benchmarks/robustness.py
	$(BIN)/python benchmarks/sparse.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/decomposition.py
	$(BIN)/python benchmarks/streams.py
	$(BIN)/python benchmarks/localization.py
	$(BIN)/python benchmarks/out_of_core.py
	$(BIN)/python benchmarks/neighbors.py
	$(BIN)/python benchmarks/startup.py
	$(BIN)/python benchmarks/barriers.py
	$(BIN)/python benchmarks/suite.py
	$(BIN)/python benchmarks/kernels.py
	$(BIN)/python benchmarks/kernel_tradeoffs.py
	$(BIN)/python benchmarks/pictures.py
	$(BIN)/python benchmarks/dimension.py
	$(BIN)/python benchmarks/speech.py
	$(BIN)/python benchmarks/layers.py
	$(BIN)/python benchmarks/metrics.py
	$(BIN)/python benchmarks/classification.py
	$(BIN)/python benchmarks/online_gp.py
	$(BIN)/python benchmarks/stress.py

# Resolves for every platform and supported Python at once. PyTorch is left to the user, whose hardware picks it.
constraints: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --extra bench --extra cluster --extra docs \
		--universal --python-version 3.11 --no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --constraint constraints.txt --editable .
	touch $@

# pip's settings may name the build of PyTorch that suits the machine.
$(VENV)/.installed-models: INSTALL = $(BIN)/python -m pip install --quiet

$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --constraint constraints.txt --editable '.[$*]'
	touch $@
