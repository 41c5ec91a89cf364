#!/usr/bin/env bash
# Training stage 0: start a training from speech whose speakers are known, by utt2spk or by RTTM labels.
#
# usage: steps/train/00_prepare.sh --train CORPUS [--noise DIR] [--rooms DIR] [--conversations DIR]
#          [--config C] [--set KEY=VALUE]... EXP

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../../utils/step.sh"

outputs wav.scp segments utt2spk spk2utt reco2dur noise.scp
uses prepare

begin_stage
diarkit train-stage prepare --config "$config" --noise="$noise" "$train" "$result"
end_stage
