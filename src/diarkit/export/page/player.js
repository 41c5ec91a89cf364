// Playing: from a time, turn by turn, or one speaker alone.
const SEEK_SLACK = 0.02; // Seconds. A browser may land just before the time that it was asked for.
let alone = null; // { speaker, spans } while one speaker is played alone
let awaitedStart = null; // asked for before the audio had loaded

const play = () => audio.play().catch(() => {}); // Missing audio has its own notice.

function playFrom(time) {
  if (audio.readyState === audio.HAVE_NOTHING) {
    awaitedStart = time;
    return;
  }
  audio.currentTime = time;
  play();
}

// A click on someone else's turn asks to hear it, so it ends playing alone.
function playTurn(turn, from = turn.start) {
  if (alone && ownerOf(turn) !== alone.speaker) setAlone(null);
  selectTurn(turn);
  playFrom(from);
}

function stepTurn(step) {
  const now = audio.currentTime + SEEK_SLACK, candidates = alone ? turnsOf(alone.speaker) : turns;
  // Among overlapping turns, the time alone does not say which one we are at.
  const isAtSelected = candidates.includes(selectedTurn)
    && (!audio.readyState || (selectedTurn.start <= now && now <= selectedTurn.end));
  const current = isAtSelected ? candidates.indexOf(selectedTurn) : lastStartedBy(candidates, audio.played.length ? now : -1);
  const turn = candidates[Math.max(current + step, 0)];
  if (turn) playTurn(turn);
}

function setAlone(speaker) {
  const spans = speaker === null ? [] : spansOf(speaker);
  alone = spans.length ? { speaker, spans } : null;
  announce("alone");
}

function toggleAlone(speaker) {
  setAlone(alone?.speaker === speaker ? null : speaker);
  if (alone) playFrom(alone.spans[0].start);
}

function skipOthers() {
  if (!alone || audio.paused || audio.seeking) return;
  const index = lastStartedBy(alone.spans, audio.currentTime + SEEK_SLACK);
  if (audio.currentTime < alone.spans[index]?.end) return;
  const next = alone.spans[index + 1];
  if (next) audio.currentTime = next.start;
  else audio.pause();
}

setInterval(skipOthers, 25); // "timeupdate" alone would let a quarter of a second of the next speaker through.
audio.addEventListener("loadedmetadata", () => {
  if (awaitedStart !== null) playFrom(awaitedStart);
  awaitedStart = null;
});
whenever("corrected", () => setAlone(alone?.speaker ?? null));
