# Needs Python 3.11 or later. Everything is installed into .venv.
PYTHON ?= python3
PORT ?= 8080
RESOLUTION ?= lowest-direct
BIN := .venv/bin
# The pinned versions have wheels up to Python 3.14. A later Python gets the newest ones.
PINS = $(shell $(BIN)/python -c 'import sys; print("--constraint constraints.txt" * (sys.version_info < (3, 15)))')
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check $(PINS)
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal --benchmark-disable
KERNELS := reference/tailproof_reference/kernels
READY := .venv/.installed .venv/.kernels

# Each worker process would compile the sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: check test test-extras test-wheel test-install test-versions faults calibrate mutants lint bench bench-compare bench-smoke record regressions regressions-demo history survey tables

check: $(READY) ## The conformance suite on the reference. More options: make check ARGS="--profile standard"
	$(BIN)/tailproof check $(ARGS)

test: $(READY)
	$(PYTEST) $(ARGS)

test-extras: $(READY) .venv/.extras ## The tests that need the extras, a C compiler, npm and Chromium
	$(PYTEST) -m 'extras and not slow' $(ARGS)

test-wheel: $(READY) ## The built wheel and its pinned dependencies, in a new environment outside the checkout
	PINS='$(PINS)' $(BIN)/pytest tests/test_install.py -m install -k brings_all $(ARGS)

test-install: $(READY) ## From a wheel and from a git URL. On another Python: make test-install PYTHON=python3.14
	PYTHON=$(PYTHON) $(BIN)/pytest -m install $(ARGS)

# The lowest declared versions, which pip cannot choose. The newest: RESOLUTION=highest PYTHON=python3.15
test-versions: .venv/.installed ## A tour of every command in a new environment. With extras: EXTRAS="optax torch"
	$(INSTALL) uv
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) .venv/versions
	$(BIN)/uv pip install --python .venv/versions --resolution $(RESOLUTION) --requirements pyproject.toml $(EXTRAS:%=--extra %)
	$(BIN)/uv pip install --quiet --python .venv/versions --reinstall-package tailproof . pytest
	.venv/versions/bin/pytest -m 'not slow' tests/test_tour.py tests/harness/adapters/test_platforms.py $(ARGS)

bench: $(READY) .venv/.bench ## The vectorized core beside tuned peers
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=suites $(BIN)/python -m benchmarks.race $(ARGS)

bench-compare: $(READY) .venv/.extras ## pytest-benchmark against the run that the first call saved. To save anew: ARGS=--benchmark-autosave
	OMP_NUM_THREADS=1 $(BIN)/pytest tests/benchmarks/test_workloads.py -m '' --benchmark-only --benchmark-timer=time.process_time \
		--benchmark-columns=min,median,rounds --benchmark-sort=name \
		$(if $(wildcard .benchmarks/*/*.json),--benchmark-compare,--benchmark-autosave) $(ARGS)

bench-smoke: $(READY) .venv/.bench .asv-scratch.json ## The asv benchmarks on the working tree, with nothing recorded
	OMP_NUM_THREADS=1 $(BIN)/asv run --config .asv-scratch.json --python=same --show-stderr $(ARGS)

record: .venv/.bench ## Measure up to ten of the commits since the last recorded one. Others: ARGS=COMMIT or ARGS=FIRST..LAST
	$(BIN)/asv run --skip-existing-successful --show-stderr $(if $(ARGS),$(ARGS)$(if $(findstring ..,$(ARGS)),,^!),--steps 10 NEW)

# asv measures only commits. `git stash create` makes one of the tracked files, and changes neither them nor the stash.
regressions: .venv/.bench .asv-scratch.json ## Is the working tree slower than when history/ last changed? Or: ARGS="--since COMMIT"
ifeq ($(ARGS),--recorded)
	$(BIN)/asv publish
else
	$(BIN)/asv continuous --config .asv-scratch.json $(or $(filter-out --since,$(ARGS)),$(shell git log -1 --format=%h -- history)) \
		$(or $(shell git stash create),HEAD)
endif

regressions-demo: .venv/.bench ## asv continuous must flag a seeded slowdown of 15%, and not an empty commit
	$(BIN)/python suites/benchmarks/demonstration.py

history: .venv/.bench ## Serve the performance history
	$(BIN)/asv publish
	$(BIN)/asv preview --port $(PORT)

# The same settings, for results that are not to be committed.
.asv-scratch.json: asv.conf.json
	sed 's|"history"|".asv/scratch"|' $< > $@

# Every fourth of its 133 optimizers, in the alphabetical order in which the survey finds them.
SAMPLE := A2Grad AdaDelta AdaHessian AdaMax AdaMod AdamWSN AdaShift ADOPT AliG ApolloDQN BSAM DAdaptAdam DASH \
	DualAdam EXAdam FOCUS GaLore GSAM LaProp Lookahead Magma MuonClip OrthoGrad PNM RACS ROSE ScalableShampoo \
	ScheduleFreeWrapper SGDSaI SimplifiedAdEMAMix SPAM StableAdamW Tiger Yogi
survey: $(READY) .venv/.extras .venv/survey ## The table of docs/libraries.md. To go on: make survey ARGS=--resume
	PYTHONPATH=.venv/survey/site-packages $(BIN)/tailproof survey torch.optim optax keras timm torch_optimizer \
		$(addprefix pytorch_optimizer:,$(SAMPLE)) --out results/survey $(ARGS) \
		|| find results/survey/results.json -mmin -1 | grep -q .  # some rows always fail or cannot run
	PYTHONPATH=suites:.venv/survey/site-packages $(BIN)/python -m calibration.survey results/survey

faults: $(READY) .venv/.extras ## Every statistical claim of the standard profile against its seeded fault, and the other slow tests
	$(PYTEST) -m slow $(ARGS)

calibrate: $(READY) ## The harness's own power, false alarms and coverage. A sample of it: ARGS=--fast
	PYTHONPATH=suites $(BIN)/python -m calibration $(ARGS)

tables: $(READY) ## The manual's long tables, from the code. For the measured ones: ARGS=--help
	PYTHONPATH=suites $(BIN)/python -m calibration.tables $(ARGS)

mutants: $(READY) ## Mutation testing of the reference's algorithms and schedules
	$(INSTALL) mutmut
	$(BIN)/python tests/mutation/run.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("tailproof needs Python 3.11 or later: set PYTHON=" * (sys.version_info < (3, 11)) or 0)'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@

.venv/.bench: .venv/.installed
	$(INSTALL) --editable '.[bench]'
	@touch $@

.venv/.extras: .venv/.installed
	$(INSTALL) --editable '.[bench,bert,dask,keras,mlx,optax,pepit,tensorboard,torch]' playwright pytorch-optimizer
	@touch $@ .venv/.bench

# timm imports torchvision, which its optimizers do not use. This old one imports beside any build of PyTorch.
.venv/survey: | .venv/.installed
	$(INSTALL) --target $@/site-packages requests
	$(INSTALL) --target $@/site-packages --no-deps timm==1.0.32 torchvision==0.15.2 torch-optimizer==0.3.0 pytorch-ranger==0.1.1

# numba does not notice that a helper in another file has changed.
.venv/.kernels: $(addprefix $(KERNELS)/,jit.py lanes.py elementary.py power.py variates.py) | .venv/.installed
	@rm -rf $(KERNELS)/__pycache__ harness/tailproof/declaring/rates/__pycache__
	@touch $@
