# Every target sets up what it needs, with only Python and make, and without root.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BOARD ?= zedboard
ENGINE ?= events

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile
DEMO := tectum_cli.demo$(if $(filter video,$(ENGINE)),_video)
export MODEL INPUT

.PHONY: setup demo demo-scene demo-video lint test test-all sim bitstream soak fuzz bench clean

setup: .venv/.all .venv/.simulator

demo: .venv/.base .venv/.simulator
	$(BIN)/python -m tectum_cli.demo

demo-scene: .venv/.video .venv/.simulator
	$(BIN)/python -m tectum_cli.demo_scene

demo-video: .venv/.video
	$(BIN)/python -m tectum_cli.demo_video

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: setup lint
	$(PYTEST) -m "not slow"

test-all: setup lint
	$(PYTEST)

sim: setup
	$(if $(filter-out 0,$(WAVES)),TECTUM_WAVES=build/waves) $(PYTEST) -m cocotb $(if $(MODEL),-k users_own)

bitstream: .venv/.$(if $(filter video,$(ENGINE)),video,base)
	@case "$(ENGINE)" in events|video) ;; *) echo "ENGINE is events or video." >&2; exit 2;; esac
	model=$${MODEL:-$$($(BIN)/python -c 'from $(DEMO) import demo_model; print(demo_model())')} && \
	$(BIN)/tectum build "$$model" --board "$(BOARD)" -o "build/$(BOARD)-$(ENGINE)"

soak: setup
	$(BIN)/python -m tectum_sim.cases.soak $(OPTIONS)

fuzz: .venv/.all
	$(BIN)/python -m tectum_sim.cases.fuzz $(OPTIONS)

bench: setup
	$(BIN)/python -m benchmarks $(ONLY)

clean:
	rm -rf build

# Where that Python is missing, the one that is there fetches it from conda-forge.
$(BIN)/python:
	$(PYTHON) -m venv .venv || { \
	python3 -m venv .venv/fetcher && \
	.venv/fetcher/bin/python -m pip install --quiet --constraint constraints.txt py-rattler && \
	PYTHONPATH=model:sim .venv/fetcher/bin/python -m tectum_sim.simulators.conda \
		"$(CURDIR)/.venv/python" python=$(VERSION) && \
	.venv/python/bin/python -m venv .venv; }

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/.video: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[video]"
	@touch .venv/.base $@

.venv/.all: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[video,label,mavlink,inivation,prophesee,ros,cluster,dev,bench]"
	@touch .venv/.base .venv/.video $@

.venv/.simulator: | .venv/.base
	$(BIN)/python -m tectum_sim.simulators.verilator
	@touch $@
