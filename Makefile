# Each target does its own set-up in .venv, and redoes it when the dependencies change.
PYTHON ?= python3
CONDA ?= micromamba
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet
ONE_THREAD := OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
SITE_PACKAGES := lib/python$(shell cat .python-version)/site-packages

.PHONY: test demo lint docs conda

test: $(VENV)/.dev
	PATH="$(CURDIR)/$(BIN):$$PATH" $(ONE_THREAD) $(BIN)/python -m pytest -n 2 $(ARGS)

demo: $(VENV)/.package
	$(BIN)/skpath demo

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.dev
	$(BIN)/sphinx-build --quiet --fail-on-warning docs build/docs

conda: $(VENV)/.conda

$(VENV)/.package: pyproject.toml .python-version
	$(PYTHON) -m venv --clear $(VENV)
	$(INSTALL) --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.package
	$(INSTALL) --editable ".[dev]"
	touch $@

# pip has no build of gensim, nor of Firefox's driver, so link conda-forge's into the environment.
$(VENV)/.conda: $(VENV)/.dev
	$(CONDA) create --quiet --yes --prefix $(CURDIR)/$(VENV)/conda --channel conda-forge \
		python=$(shell cat .python-version) gensim geckodriver
	ln -sfn $(CURDIR)/$(VENV)/conda/$(SITE_PACKAGES)/gensim $(VENV)/$(SITE_PACKAGES)/gensim
	ln -sf $(CURDIR)/$(VENV)/conda/bin/geckodriver $(BIN)/geckodriver
	$(INSTALL) smart_open
	touch $@
