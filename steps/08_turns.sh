#!/usr/bin/env bash
# Stage 8: make turns, with exact boundaries and overlap, and write them as RTTM and in any other format asked for.
#
# usage: steps/08_turns.sh [--nj J] [--cmd CMD] [--set KEY=VALUE]... EXP

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"

inputs wav.scp reco2num_frames reco2num_spk oracle_segments segments overlap labels posteriors.scp
outputs ../{rttm,json,csv,textgrid,audacity,html} turns.scp
uses turns

begin_stage --split wav.scp --answer
$cmd JOB=1:$nj "$dir/log/JOB.log" \
  diarkit stage turns "${options[@]}" --wav "$wav" --reco2num-frames "$reco2num_frames" --reco2num-spk "$reco2num_spk" \
  --oracle-segments "$oracle_segments" --segments "$segments" --overlap "$overlap" \
  --labels "$labels" --posteriors "$posteriors" \
  --home "$exp" "$out"
end_stage
