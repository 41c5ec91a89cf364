#!/usr/bin/env bash
# Stage 9: score the turns against the reference, if there is one, and draw each recording's errors.
#
# usage: steps/09_scoring.sh [--nj J] [--cmd CMD] [--set KEY=VALUE]... EXP

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"

inputs ../rttm ref.rttm ref.uem wav.scp reco2num_frames
outputs scores.txt scores.json index.html pages
only_with ref.rttm
uses scoring

begin_stage --answer
diarkit stage scoring --config "$settings" --inputs "$in" --home "$dir" --exp "$exp" "$result"
end_stage
