#!/usr/bin/env bash
# Sets up .venv, or brings it up to date, and runs the quick tests side by side.
# Arguments go to pytest, which then runs in one process unless they include -n.
#
# example: tests/run.sh -k vb
set -euo pipefail
cd "$(dirname "$0")/.."
unset PYTHONDONTWRITEBYTECODE    # The tests start hundreds of Python processes.
export OPENBLAS_THREAD_TIMEOUT=4 # Idle threads sleep at once, and leave their core to the other tests.
python=.venv/bin/python

# When any of this has changed, pip must look at .venv again.
setup_state() {
  pwd -P
  cat pyproject.toml
  "$python" -m pip list --disable-pip-version-check 2>/dev/null
}

if ! cmp -s <(setup_state) .venv/setup_state; then
  [[ -x $python ]] || python3 -m venv --clear .venv # It is missing, or the Python that made it is gone.
  "$python" -m pip --version &>/dev/null || "$python" -m ensurepip >/dev/null
  "$python" -m pip install --quiet --editable '.[test]'
  setup_state >.venv/setup_state
  cp pyproject.toml .venv/ready
fi
(($#)) || set -- -n auto --maxprocesses 4 --dist worksteal
exec "$python" -m pytest -q "$@"
