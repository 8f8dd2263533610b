# Everything is installed into .venv; nothing but Rust and Python needs to be there first.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
export PYO3_BUILD_EXTENSION_MODULE := 1
export PYO3_NO_PYTHON := 1

.PHONY: bench build demo lint lint-workflows npm-packages prices test test-libraries test-local-model typescript

$(VENV)/.package: pyproject.toml
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.tools: $(VENV)/.package
	$(BIN)/python -m pip install --quiet --group test --group lint
	touch $@

build: $(VENV)/.package
	cargo build --quiet --workspace
	@$(BIN)/python scripts/place_extension.py

demo: build
	$(BIN)/evalstand run examples/faq_bot

HAS_NODE := $(shell command -v npm)

typescript/node_modules/.installed: typescript/package.json
	cd typescript && npm install --silent --ignore-scripts
	touch $@

typescript: $(if $(HAS_NODE),typescript/node_modules/.installed)
	$(if $(HAS_NODE),cd typescript && npm run --silent build,@echo "Node is not installed, so the TypeScript tests are skipped.")

npm-packages: typescript/node_modules/.installed
	cargo build --quiet --release --bin evalstand
	mkdir -p dist && cd typescript && npm pack --silent --pack-destination ../dist
	node typescript/scripts/pack-binary.mjs target/release/evalstand$(if $(filter Windows_NT,$(OS)),.exe) dist

test: build $(VENV)/.tools typescript
	cargo test --quiet --workspace $(if $(EVALSTAND_PUBLIC_DATA),-- --include-ignored)
	$(BIN)/python -m pytest -n 2

# Loopback alone, where the system allows it.
OFFLINE = $(shell unshare -rn ip link 2>/dev/null >&2 && echo "unshare -rn sh -c 'ip link set lo up && exec \"\$$@\"' sh")
LIBRARIES := target/libraries

# It runs the checkout's own build, by way of a .pth file, so that nothing is compiled twice.
$(LIBRARIES)/installed: pyproject.toml | $(VENV)/.package
	$(PYTHON) -m venv $(@D)/$(VENV)
	$(BIN)/python -m pip --python $(@D)/$(BIN)/python install --quiet --no-compile --group libraries
	$(@D)/$(BIN)/python scripts/use_checkout.py
	npm install --silent --ignore-scripts --prefix $(@D) openai @anthropic-ai/sdk @aws-sdk/client-bedrock-runtime \
		@opentelemetry/sdk-trace-node @opentelemetry/exporter-trace-otlp-http
	touch $@

test-libraries: build $(LIBRARIES)/installed
	EVALSTAND_NODE_MODULES=$(LIBRARIES)/node_modules PYTHONDONTWRITEBYTECODE= \
		$(OFFLINE) $(LIBRARIES)/$(BIN)/python -m pytest tests/test_libraries.py

LOCAL_MODEL := target/local-model/smollm2.gguf

$(LOCAL_MODEL):
	$(PYTHON) -m venv $(@D)/$(VENV)
	$(@D)/$(BIN)/python -m pip install --quiet gguf huggingface_hub numpy
	$(@D)/$(BIN)/python scripts/make_gguf.py $@

test-local-model: build $(VENV)/.tools $(LOCAL_MODEL)
	$(BIN)/python scripts/with_local_model.py $(LOCAL_MODEL) $(BIN)/python -m pytest -k local_model

lint: build $(VENV)/.tools typescript/node_modules/.installed
	cargo fmt --all --check
	cargo clippy --quiet --workspace --all-targets -- -D warnings
	$(BIN)/python scripts/check_layers.py
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	cd crates/evalstand-cli && npx --yes @biomejs/biome@2.6.12 ci --error-on-warnings
	cd typescript && npm run --silent lint
	$(BIN)/mypy
	$(BIN)/mypy --platform win32
	$(BIN)/python -m mypy.stubtest evalstand._native --allowlist python/stubtest-allowlist.txt

prices: $(VENV)/.package
	$(BIN)/python -m pip install --quiet --upgrade genai-prices
	$(BIN)/python scripts/renew_prices.py
	cargo test --quiet -p evalstand-llm prices

lint-workflows:
	actionlint
	sed -n '/^# .github\/workflows/,/^```/p' docs/guides/ci.md | sed '$$d' | actionlint -

BENCH := target/bench/$(BIN)
PEERS ?= braintrust pydantic-evals promptfoo python-evalstand inspect-ai deepeval

target/bench/peers/promptfoo/installed:
	mkdir -p $(@D) && cd $(@D) && echo '{}' > package.json && npm install --engine-strict --ignore-scripts promptfoo
	touch $@

target/bench/peers/%/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet openai $(*:python-%=%)
	touch $@

target/bench/node/%/installed:
	mkdir -p $(@D) && cd $(@D) && echo '{}' > package.json && npm install --ignore-scripts $* $(if $(filter evalite,$*),vitest)
	touch $@

bench: typescript target/bench/node/braintrust/installed target/bench/node/evalite/installed
bench: export PEERS := $(PEERS)
bench: $(PEERS:%=target/bench/peers/%/installed)
	$(PYTHON) -m venv target/bench/$(VENV)
	$(BENCH)/python -m pip install --quiet --upgrade pip
	$(BENCH)/python -m pip install --quiet ".[dask,pytest]" openai openpyxl opentelemetry-sdk playwright pyarrow
	cargo build --quiet --release --workspace --bin evalstand --example echo
	for script in bench/*.py; do PYTHONDONTWRITEBYTECODE= PATH="$(abspath $(BENCH)):$$PATH" $(OFFLINE) python $$script || exit; done
