PYTHON ?= python3
BIN := .venv/bin

.PHONY: run lab test test-fast gpu-kit test-gpu test-long test-oldest lint bench docs

run: .venv/.runtime
	@$(BIN)/nbkit run $(ARGS)

# With this PATH, JupyterLab's terminals and `!nbkit` find the commands.
lab: .venv/.runtime
	@test -e $(BIN)/jupyter-lab || $(BIN)/python tools/fill_venv.py lab
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/jupyter lab notebooks/dashboard.ipynb --ServerApp.root_dir=. $(ARGS)

# Two at a time, since many tests only wait: for a watchdog, a queue or a download.
test: .venv/.dev
	$(BIN)/pytest --numprocesses=2 --dist=worksteal $(ARGS)

test-fast: .venv/.dev
	$(BIN)/pytest --numprocesses=2 --dist=worksteal -m "not slow" $(ARGS)

gpu-kit: .venv/.runtime
	$(BIN)/python kit/pack.py gpu-kit $(ARGS)

# With a kit, this needs no network. It tests this checkout's code, and not the copy in the kit.
ifneq ($(wildcard gpu-kit/install.py),)
test-gpu:
	$(PYTHON) gpu-kit/install.py .venv-kit
	NBKIT_GPU_STACK=$(CURDIR)/.venv-kit PYTHONPATH=$(CURDIR)/src .venv-kit/bin/python -m pytest -v tests/test_on_gpus.py $(ARGS)
else
test-gpu: .venv/.dev
	$(BIN)/pytest -v tests/test_on_gpus.py $(ARGS)
endif

test-long: .venv/.dev
	$(BIN)/pytest -m long $(ARGS)

# On the oldest Python, which nbkit installs, and with each dependency at its lower bound.
test-oldest: .venv/.runtime
	echo "dependencies: [python=3.10]" >.venv/oldest.yml
	"$$($(BIN)/nbkit create .venv/oldest.yml)/bin/python" -m venv .venv/oldest
	sed -nE 's/.*"([a-z0-9-]+)>=([0-9.]+).*/\1==\2/p' pyproject.toml >.venv/oldest.txt
	.venv/oldest/bin/pip install --quiet --constraint .venv/oldest.txt --editable ".[dev]"
	.venv/oldest/bin/pytest --numprocesses=2 --dist=worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

docs: .venv/.runtime
	$(BIN)/python docs/reference/generate.py

$(BIN)/python:
	$(PYTHON) -m venv --without-pip .venv

.venv/.runtime: pyproject.toml | $(BIN)/python
	@echo "Installing nbkit into .venv" >&2
	@$(BIN)/python tools/fill_venv.py
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	@echo "Installing nbkit and its test tools into .venv" >&2
	@$(BIN)/python tools/fill_venv.py dev
	@touch $@ .venv/.runtime
