#!/usr/bin/env bash
# Sets up .venv and runs the quick tests. Arguments go to pytest.
#
# example: tests/run.sh -k vb
set -euo pipefail
cd "$(dirname "$0")/.."

# The copy of pyproject.toml says what the test tools were installed from.
if ! cmp -s pyproject.toml .venv/pyproject.toml; then
  [[ -x .venv/bin/pip ]] || python3 -m venv .venv
  .venv/bin/pip install --quiet --editable '.[test]'
  cp pyproject.toml .venv/pyproject.toml
  touch .venv/ready
fi
exec .venv/bin/python -m pytest -q "$@"
