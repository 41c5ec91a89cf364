#!/usr/bin/env bash
# Training stage 0: start a training from a data directory whose utt2spk names true speakers.
#
# usage: steps/train/00_prepare.sh --train DATA_DIR [--noise DIR] [--rooms DIR] [--conversations DIR]
#          [--config C] [--set KEY=VALUE]... EXP

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../../utils/step.sh"

outputs wav.scp segments utt2spk spk2utt reco2dur noise.scp
uses prepare

begin_stage
diarkit train-stage prepare --noise="$noise" "$train" "$result"
end_stage
