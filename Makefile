PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
LOWEST := _build/lowest
ENCODER := _build/encoder
PINNED_EXTRAS := --extra book --extra cluster --extra lab --extra reviews --extra dev
PLATFORMS := x86_64-manylinux_2_28 x86_64-apple-darwin aarch64-apple-darwin x86_64-pc-windows-msvc

ifneq ($(wildcard ../shared/corpora),)
export SENTILAB_CORPORA ?= $(abspath ../shared/corpora)
endif

.PHONY: book test test-encoder lint lock lab bench setup constraints lowest wheels

book: setup
	$(BIN)/sentilab book

test: setup
	$(BIN)/pytest -n 2 --dist loadgroup

# The real encoder has an environment of its own, so that `make test` needs no PyTorch.
test-encoder: $(ENCODER)/ready
	$(ENCODER)/bin/pytest tests/encoder

$(ENCODER)/ready: $(READY)
	$(PYTHON) -m venv $(ENCODER)
	$(ENCODER)/bin/pip install --quiet --no-compile torch==2.13.0
	$(BIN)/uv pip install --quiet --python $(ENCODER) -c constraints.txt -e ".[embeddings,reviews]" \
		sentence-transformers==6.3.0 hypothesis pytest
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: setup
	$(BIN)/sentilab lock

lab: setup
	$(BIN)/jupyter lab --LabApp.default_url=/lab/tree/notebooks

bench: setup
	$(BIN)/python -m benchmarks $(ONLY)

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv -c constraints.txt -e ".[book,cluster,lab,reviews,dev]"
	touch $@

constraints: setup
	$(BIN)/uv pip compile --quiet --universal --no-header --no-annotate $(PINNED_EXTRAS) \
		--python-version 3.11 --fork-strategy fewest pyproject.toml -o constraints.txt

# Check that every pin has a wheel on each platform, so that nobody needs a compiler.
wheels: setup
	for platform in $(PLATFORMS); do \
		$(BIN)/uv pip compile --quiet $(PINNED_EXTRAS) --only-binary :all: --python-version 3.11 \
			--python-platform $$platform -c constraints.txt pyproject.toml >/dev/null || exit 1; \
	done

# Run the tests, or those in ONLY, on the oldest versions that pyproject.toml allows.
lowest: setup
	$(BIN)/uv venv --quiet --clear --python 3.11 $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct \
		--extra book --extra cluster --extra lab --extra reviews pyproject.toml -o $(LOWEST)/pins.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) -r $(LOWEST)/pins.txt -e ".[dev]"
	$(LOWEST)/bin/pytest $(ONLY)
