#!/usr/bin/env bash
# Runs jobs on this machine's cores, like Kaldi's run.pl. See --help and docs/cluster.md.
exec "${DIARKIT_PYTHON:-python3}" -P -m diarkit.recipe.launch local "$@"
