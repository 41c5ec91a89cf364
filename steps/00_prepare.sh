#!/usr/bin/env bash
# Stage 0: list the recordings, with any references, speech regions and speaker counts.
# It takes run.sh's options, and records them for the later steps.
#
# usage: steps/00_prepare.sh (--audio FILE_OR_FOLDER | --data DATA_DIR) [run.sh's options] EXP

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"

outputs wav.scp reco2dur segments reco2num_spk ref.rttm ref.uem
uses prepare

begin_stage
diarkit stage prepare ${audio:+"--audio=$audio"} ${data:+"--data=$data"} ${speech:+"--speech=$speech"} \
  ${ref:+"--ref=$ref"} --skip "$exp" "$result"
end_stage
