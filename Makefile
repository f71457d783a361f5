PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint kafka chaos bench setup lock

demo: $(READY)  ## Serve a simulated community
	$(BIN)/askwho demo

test: $(READY)  ## Run every test; those on Kafka need Java 17 and Maven
	$(BIN)/pytest -n 2 --dist loadgroup

lint: $(READY)  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .links/askwho
	ln -sfn $(addprefix ../../,$(wildcard api/*.py) api/py.typed models services shared) .links/askwho/
	$(BIN)/mypy
	PYTHONPATH=.links $(BIN)/lint-imports

kafka: $(READY)  ## Run Apache Kafka on 127.0.0.1:9092, keeping its data in .kafka/
	$(BIN)/python deploy/local_kafka.py

chaos: $(READY)  ## Kill things on real Kafka and PostgreSQL, and verify that nothing is lost
	$(BIN)/python -m tests.chaos.run

bench: $(READY)  ## Time askwho beside its baselines; SOURCE=... names a history to use
	$(BIN)/python -m benchmarks $(SOURCE)

setup: $(READY)

lock: $(BIN)/uv  ## Pin the dependencies of pyproject.toml
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --all-extras --no-header \
		--no-annotate pyproject.toml -o requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q uv

$(READY): pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	@echo "Compiling the models, once…"
	@$(BIN)/askwho demo --port 0 --seconds 0 >$@.log 2>&1 || { cat $@.log; exit 1; }
	touch $@
