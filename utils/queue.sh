#!/usr/bin/env bash
# Runs jobs on Grid Engine, like Kaldi's queue.pl. See --help and docs/cluster.md.
exec "${DIARKIT_PYTHON:-python3}" -P -m diarkit.recipe.launch queue "$@"
