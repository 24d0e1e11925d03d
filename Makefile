PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint bench cuda checkpoints accuracy

install: .venv/.installed

demo: install
	$(BIN)/python -m vimem.train task=short_term hydra.run.dir=outputs/demo
	$(BIN)/python -m vimem.data.demo outputs/demo/new-clips
	$(BIN)/python -m vimem.predict outputs/demo/new-clips --model outputs/demo --report outputs/demo/new-clips.html

test: .venv/.installed-dev
	$(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.installed-bench
	$(BIN)/python -m scripts.bench $(if $(DATA),--data $(DATA)) $(ARGS)

cuda: .venv/.installed-dev
	$(BIN)/python -m scripts.bench --random-weights --cuda-tests $(ARGS)

checkpoints: install
	$(BIN)/python -m scripts.checkpoints $(DATA) --write checkpoints

accuracy: .venv/.installed-bench
	$(BIN)/python -m scripts.checkpoints $(DATA) --saliency --resmem

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e '.[$*]'
	touch $@ .venv/.installed
