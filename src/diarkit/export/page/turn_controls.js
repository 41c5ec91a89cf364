// The controls that correct the marked turn and word.
const wordField = byId("word");

function showOwners() {
  const button = (label, speaker) =>
    element("button", { value: speaker, title: `Give the turn to ${label}`, onclick: () => give(speaker) }, label);
  const owners = presentSpeakers().map((speaker) => button(state.names[speaker], speaker));
  byId("owners").replaceChildren("Give to", ...owners, button("someone new", state.names.length));
}

function give(speaker) {
  if (speaker === markedTurn.speaker) return;
  const hadFocus = byId("owners").querySelector(":focus-visible");
  correct("give", markedTurn.id, speaker);
  if (hadFocus) byId("owners").querySelector(`[value="${speaker}"]`).focus();
}

// Before the marked word or, in a turn without words, at the playhead. Each part must get something.
function splitHere() {
  if (markedWord) return markedWord !== markedTurn.lines[0][0] && ["splitAtWord", ...indicesOf(markedTurn, markedWord)];
  const time = Number(audio.currentTime.toFixed(3));
  return markedTurn?.start + SEEK_SLACK < time && time < markedTurn.end && ["splitAtTime", markedTurn.id, time];
}

function showMark() {
  const turn = markedTurn;
  byId("selected").textContent = turn ? `${nameOf(turn)}, ${clock(turn.start)} to ${clock(turn.end)}` : "No turn is marked.";
  byId("selected").ariaLive = audio.paused ? "polite" : "off"; // A screen reader must not talk over the recording.
  for (const button of byId("owners").children) {
    button.disabled = !turn;
    button.ariaPressed = String(Number(button.value) === turn?.speaker);
  }
  byId("split").disabled = !splitHere();
  wordField.disabled = !markedWord;
  wordField.value = wordField.defaultValue = markedWord?.word.trim() ?? "";
}

byId("split").onclick = () => {
  correct(...splitHere());
  mark(state.turns.at(-1), markedWord);
};
wordField.onfocus = () => audio.pause();
wordField.onchange = () => correct("reword", ...indicesOf(markedTurn, markedWord), asOneLine(wordField.value));
wordField.onkeydown = ({ key, isComposing }) => {
  if (key === "Escape") wordField.value = wordField.defaultValue;
  if (!isComposing && ["Enter", "Escape"].includes(key)) wordField.blur();
};
audio.addEventListener("timeupdate", () => (byId("split").disabled = !splitHere()));
whenever("corrected", () => {
  showOwners();
  showMark();
});
whenever("marked", showMark);
