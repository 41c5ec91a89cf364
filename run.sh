#!/usr/bin/env bash
# Finds who spoke when, stage by stage. A rerun redoes only what is unfinished or out of date.
#
# usage: run.sh [--audio FILE_OR_FOLDER | --data DATA_DIR | --train DATA_DIR] [options]
#
#   --exp DIR             where to work (default: exp/<name>_<config>, or exp/<name>_train)
#   --stage N             keep the stages before N
#   --stop-stage M        stop after stage M
#   --nj J                parallel jobs (default: the number of cores)
#   --cmd CMD             the job launcher, such as "utils/slurm.sh --mem 2G"
#   --config C            a YAML file or a preset: default, bic, bic_plda, bic_vb_plda
#   --noise DIR           with --train: noise and music to augment with
#   --model, --speech, --channel, --track, --speaker-per-channel, --num-speakers, --min-speakers,
#   --max-speakers, --format, --set: as in `diarkit diarize --help`
#
# examples:
#   ./run.sh                                            # the demo
#   ./run.sh --audio call.wav --num-speakers 2          # result: exp/call_default/rttm
#   ./run.sh --data data/calls --stage 6 --set vb.fb=8
#   ./run.sh --train data/train                         # result: exp/train_train/model

# shellcheck source=utils/recipe.sh
. "$(dirname "$0")/utils/recipe.sh"

diarization=(
  00_prepare    # list the recordings, with what is known of them
  01_features   # decode once: MFCCs, or the network's frame layers
  02_speech     # where someone speaks, and where two do
  03_changes    # cut speech into segments of one speaker
  04_bic        # first clusters, bottom-up by BIC
  05_embeddings # each segment's i-vector statistics or x-vector
  06_vb         # reassign all segments by variational Bayes
  07_plda       # merge clusters that are one person; this settles the count
  08_turns      # exact boundaries, overlap, RTTM
  09_scoring    # against the reference, if there is one
)

training=(
  train/00_prepare
  train/01_decode
  train/02_features # the i-vector part
  train/03_ubm
  train/04_total_variability
  train/05_ivector_plda
  train/06_ivector_threshold # writes model/ivector
  train/07_speaker_network   # the network part
  train/08_detector
  train/09_network_plda
  train/10_network_threshold # writes model/network
)

audio='' data='' train='' exp='' config=default stage=0 stop_stage=99
parse_options "audio data train exp config stage stop_stage nj cmd" "$@"
[[ -n $audio$data$train ]] || audio=$recipe/local/demo

subject=$audio$data$train
if [[ -d $subject ]]; then
  name=$(basename -- "$(CDPATH='' cd -- "$subject" && pwd)")
else
  name=$(basename -- "$subject") name=${name%.*}
fi
if [[ -n $train ]]; then
  steps=("${training[@]}") exp=${exp:-exp/${name}_train} result=model
else
  preset=${config##*/}
  steps=("${diarization[@]}") exp=${exp:-exp/${name}_${preset%.*}} result=rttm
fi

require_number --stage "$stage" 0
require_number --stop-stage "$stop_stage" $((10#$stage))
((10#$stage < ${#steps[@]})) || die "--stage $stage: the last stage is $((${#steps[@]} - 1))"

open_experiment "$exp"
diarkit_recipe configure "$exp" "$stage" --config="$config" \
  ${audio:+"--audio=$audio"} ${data:+"--data=$data"} ${train:+"--train=$train"} ${others[@]+"${others[@]}"}

for step in "${steps[@]:10#$stage:10#$stop_stage-10#$stage+1}"; do
  DIARKIT_LOCKED=$exp "$recipe/steps/$step.sh" --nj "$nj" ${cmd:+"--cmd=$cmd"} "$exp"
done

if ((10#$stop_stage >= ${#steps[@]} - 1)); then
  [[ ! -e $exp/09_scoring/scores.txt ]] || cat "$exp/09_scoring/scores.txt"
  echo "diarkit: result after $SECONDS s: $exp/$result" >&2
fi
diarkit_recipe failures "$exp" "$stop_stage"
