PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test lint

run: .venv/installed
	@test -e .git || .venv/bin/dvc config --local core.no_scm true
	.venv/bin/dvc repro

test: .venv/dev
	.venv/bin/pytest -n auto --dist loadfile

lint: .venv/dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/dev: .venv/installed
	.venv/bin/pip install --quiet -c constraints.txt -e '.[dev,ray,onnx]'
	touch $@
