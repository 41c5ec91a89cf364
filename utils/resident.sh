# shellcheck shell=bash
# One Python stays for a whole run, with diarkit loaded. A copy of it starts in a few milliseconds, where a new Python
# with NumPy takes over a hundred. It only saves time: whenever has_resident fails, a step starts Pythons of its own.

# What a copy cannot inherit from a step, and what must therefore be the same there as in run.sh.
# The trap tells a step that was started in the background.
surroundings() {
  { unset _ SHLVL OLDPWD DIARKIT_RESIDENT && export -p && umask && ulimit -a && trap -p INT; } | cksum
}

become_resident() {
  trap - INT QUIT # Bash would have a coprocess ignore Ctrl-C.
  exec "$DIARKIT_PYTHON" -P -m diarkit.resident
}

# Only Linux lets steps reach its pipes by name, and only there is it safe to copy a process that has loaded NumPy.
start_resident() {
  [[ $OSTYPE == linux* ]] && ((BASH_VERSINFO[0] >= 5)) || return 0
  coproc become_resident
  if read -r -u "${COPROC[0]-}" 2>/dev/null; then
    export DIARKIT_RESIDENT
    DIARKIT_RESIDENT="$! $(surroundings)"
    trap '(($? > 130)) || stop_resident' ERR # A step that was killed, and not by Ctrl-C, may have left it at work.
  fi
}

# It ends when its input does. Waiting for that leaves the experiment unlocked when run.sh ends.
stop_resident() {
  local requests=${COPROC[1]-}
  [[ -z $requests ]] || { exec {requests}>&- && wait "${DIARKIT_RESIDENT%% *}"; } || true
}

has_resident() {
  local pid=${DIARKIT_RESIDENT:-none}
  pid=${pid%% *}
  [[ -e /proc/$PPID/cwd ]] || return 1 # If run.sh has been killed, the resident is about to end.
  [[ -p /proc/$pid/fd/0 && /proc/$pid/fd/2 -ef /dev/fd/2 && $DIARKIT_RESIDENT == "$pid $(surroundings)" ]]
}

# resident_can_run COMMAND...
# It must be one of our stages, with no shell operator and no open file, such as `<(...)`.
# A subshell may be in the background, beside another call.
resident_can_run() {
  local needs_the_shell='[|&;<>]|/dev/(fd|std)'
  [[ $* == "diarkit stage "* && ! $* =~ $needs_the_shell ]] && ((BASH_SUBSHELL == 0)) && has_resident
}

# ask_resident WORD...: gives the output and the status of the copy that does the work. One call may run at a time.
ask_resident() (
  trap '' INT # The copy hears Ctrl-C too, and answers once it has stopped its jobs.
  files=/proc/${DIARKIT_RESIDENT%% *}/fd
  { printf '%s\0' $# "$@" && IFS= read -r -d '' output && IFS= read -r status; } <"$files/1" >"$files/0" ||
    die "$0: the Python that serves this run was killed"
  printf %s "$output"
  exit "$status"
)
