PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("ccladder needs Python 3.11 or newer; name one with PYTHON=" if sys.version_info < (3, 11) else 0)'
	@echo "Installing into .venv. This takes a few minutes and up to 6 GB, most of it PyTorch."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

demo: install
	@echo "Vertical ionisation energies of 60 small molecules, by CCSD(T) and active learning."
	@echo "To be quick it uses the small cc-pVDZ basis, which puts them about 0.4 eV below the basis limit."
	$(BIN)/ccladder run examples/demo/campaign.toml --dir campaigns/demo --output demo-results.csv

test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal

# mypy cannot follow the package's mapping of folders, so it gets a tree of links.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@mkdir -p build/typecheck/ccladder
	@for part in chem db models orchestrator workers; do ln -sfn ../../../$$part build/typecheck/ccladder/$$part; done
	cd build/typecheck && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p ccladder
	$(BIN)/lint-imports
