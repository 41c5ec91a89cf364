# shellcheck shell=bash disable=SC2034 # run.sh and the steps use these variables.
# What run.sh and the steps share: options, the experiment's lock, and its record of what was asked for.

set -euo pipefail
recipe=$(CDPATH='' cd "${BASH_SOURCE[0]%/*}/.." && pwd)
# shellcheck source=utils/parse_options.sh
. "$recipe/utils/parse_options.sh"
# shellcheck source=utils/resident.sh
. "$recipe/utils/resident.sh"

nj='' cmd='' force=''

diarkit_recipe() {
  "$DIARKIT_PYTHON" -P -m diarkit.recipe "$@"
}

# This also fetches any pretrained model, so that no job has to. It does no sums, and idle BLAS threads would spin.
configure() {
  OPENBLAS_NUM_THREADS=1 "$DIARKIT_PYTHON" -P -m diarkit.recipe.programs.configure "$@"
}

# report_failures EXP LAST_STAGE: lists the recordings that failed, and fails if there are any.
report_failures() {
  local tables=("$1"/*/failed)
  [[ ! -e ${tables[0]} ]] || diarkit_recipe failures "$@"
}

# open_experiment EXP FIRST [OPTION]...
# Records the options, if the steps before FIRST (a number or a script) are finished and fit them.
open_experiment() {
  local exp=$1 is_ours='' kept script
  # nproc counts the cores that this process may use, but would take OpenMP's variables for a limit.
  nj=${nj:-$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)}
  require_number --nj "$nj" 1
  # shellcheck source=path.sh
  . "$recipe/path.sh"
  # Python takes the lock on descriptor 9. It ends with the last process that inherited it, however that ends.
  { mkdir -p -- "$exp" && exec 9>>"$exp/.lock"; } 2>/dev/null || die "$exp: cannot be made a folder to work in"
  [[ ! ${DIARKIT_PYTHON%/*} -ef $recipe/.venv/bin ]] || is_ours=1
  kept=$(DIARKIT_MAY_INSTALL=$is_ours configure "$@") || {
    (($? == 3)) || exit 1
    echo "diarkit: installing the extra \`accurate\` into $recipe/.venv" >&2
    "$DIARKIT_PYTHON" -m pip install --quiet --editable "${recipe}[accurate]" >&2 || die "could not install it"
    kept=$(configure "$@")
  }
  while IFS= read -r script; do
    [[ -z $script ]] || DIARKIT_RUN=check bash "$script" "$exp" </dev/null
  done <<<"$kept"
  mv -- "$exp/.request.json" "$exp/request.json"
}
