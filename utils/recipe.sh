# shellcheck shell=bash
# What run.sh and the steps share: the experiment's lock, and split-run-merge.

set -euo pipefail
recipe=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=utils/parse_options.sh
. "$recipe/utils/parse_options.sh"

# nproc counts the cores that this process may use, but would take OpenMP's variables for a limit.
nj=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
cmd=''

use_python() {
  # shellcheck source=path.sh
  . "$recipe/path.sh"
}

diarkit_recipe() {
  "$DIARKIT_PYTHON" -P -m diarkit.recipe "$@"
}

# Python takes the lock on descriptor 9. It ends with the last process that inherited it, however that ends.
open_experiment() {
  require_number --nj "$nj" 1
  use_python
  mkdir -p -- "$1" && exec 9>>"$1/.lock"
}

# split_run_merge EXP STAGE: an EM stage goes round several times, a fresh one not at all.
split_run_merge() {
  local exp=$1 stage=$2 plain=$1 launcher plan last_plan='' tries=0
  eval "launcher=(${cmd:-local.sh})"
  [[ -e ${launcher[0]} || ! -e $recipe/${launcher[0]} ]] || launcher[0]=$recipe/${launcher[0]}
  if [[ -n $cmd && $exp == *[^[:alnum:]_./+-]* ]]; then # Kaldi's launchers hand paths to the shell unquoted.
    plain=.diarkit/$(printf %s "$exp" | cksum | tr ' ' _)
    mkdir -p .diarkit && ln -sfn "$(CDPATH='' cd -- "$exp" && pwd)" "$plain"
  fi
  while true; do
    plan=$(diarkit_recipe advance "$exp" "$stage" "$nj" "$cmd" "$tries") # the number of jobs, and their round
    [[ -n $plan ]] || break
    # A network file system may be slow to show what the jobs wrote, so one repeat is no fault.
    [[ $plan == "$last_plan" ]] || last_plan=$plan tries=0
    ((++tries <= 3)) || die "--cmd ${cmd:-local.sh}: ends without running the jobs of $stage, or without waiting for them"
    # Kaldi's launchers replace the job's name even inside paths, so it is one that no path holds.
    "${launcher[@]}" "DIARKIT_JOB=1:${plan% *}" "$plain/$stage/log/DIARKIT_JOB.log" \
      "$DIARKIT_PYTHON" -P -m diarkit.recipe job "$plain" "$stage" DIARKIT_JOB
  done
}

# run_step [OPTION]... EXP: the body of every step; the script's name says which stage it is.
run_step() {
  local stage=${0##*/} exp
  stage=${stage%.sh}
  parse_options "nj cmd" "$@"
  ((${#others[@]} == 1)) || [[ $stage == 00_* && ${#others[@]} -gt 1 ]] || die "expected one experiment folder; see --help"
  exp=${others[${#others[@]} - 1]}
  if [[ ${DIARKIT_LOCKED:-} == "$exp" ]]; then # run.sh holds the lock and has seen to the stages before.
    split_run_merge "$exp" "$stage"
    return
  fi
  open_experiment "$exp"
  if ((${#others[@]} > 1)); then
    diarkit_recipe configure "$exp" 0 "${others[@]:0:${#others[@]}-1}"
  fi
  diarkit_recipe require "$exp" "$stage"
  split_run_merge "$exp" "$stage"
  diarkit_recipe failures "$exp" "${stage:0:2}"
}
