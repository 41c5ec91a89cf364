#!/usr/bin/env bash
# Runs jobs on Slurm, like Kaldi's slurm.pl. See --help and docs/cluster.md.
exec "${DIARKIT_PYTHON:-python3}" -P -m diarkit.recipe.launch slurm "$@"
