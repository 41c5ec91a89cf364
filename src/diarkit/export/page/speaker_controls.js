// The table of speakers, and the controls that correct them.
const speakerRows = []; // Kept and updated, since a new row would lose the focus and a click under way.

function addSpeakerRow(speaker) {
  const heading = element("th", { scope: "row" }), time = element("td", {}), share = element("td", {});
  const name = element("input", { type: "text" }), listen = element("button", {}, "Play alone");
  name.onchange = () => {
    const typed = name.value.trim();
    if (typed && typed !== state.names[speaker]) rename(speaker, typed);
    else name.value = state.names[speaker];
  };
  listen.onclick = () => toggleAlone(speaker);
  const row = element("tr", {}, heading, time, share, element("td", {}, name), element("td", {}, listen));
  byId("speakers").append(row);
  speakerRows.push({ row, heading, time, share, name, listen });
}

function showSpeakers() {
  while (speakerRows.length < state.names.length) addSpeakerRow(speakerRows.length);
  const talk = speakerRows.map((_, speaker) => spansOf(speaker).reduce((sum, { start, end }) => sum + end - start, 0));
  const total = talk.reduce((sum, seconds) => sum + seconds, 0), present = presentSpeakers();
  speakerRows.forEach(({ row, heading, time, share, name }, speaker) => {
    row.hidden = !present.includes(speaker);
    if (row.hidden) return;
    heading.textContent = name.value = state.names[speaker];
    name.ariaLabel = `Name for ${state.names[speaker]}`;
    time.textContent = clock(Math.round(talk[speaker]));
    share.textContent = `${Math.round((100 * talk[speaker]) / (total || 1))}%`;
  });
  byId("summary").textContent = `${clock(page.duration)} long, ${present.length} speaker${present.length === 1 ? "" : "s"}.`;
  byId("undo").disabled = !earlierStates.length;
  showAlone();
  showSelectedTurn();
}

function showAlone() {
  speakerRows.forEach(({ listen }, speaker) => (listen.ariaPressed = String(alone?.speaker === speaker)));
}

function showSelectedTurn() {
  const choices = presentSpeakers().map((speaker) => new Option(state.names[speaker], speaker));
  byId("owner").replaceChildren(...choices, new Option("someone new", state.names.length));
  byId("owner").disabled = !selectedTurn;
  byId("owner").value = selectedTurn ? ownerOf(selectedTurn) : "";
  byId("selected").textContent = selectedTurn ? describeTurn(selectedTurn) : "No turn is selected.";
}

byId("owner").onchange = ({ target }) => giveTurn(selectedTurn, Number(target.value));
byId("undo").onclick = undo;
document.addEventListener("keydown", (event) => {
  const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key === "z";
  if (isUndo && event.target.type !== "text") undo();
});
whenever("corrected", showSpeakers);
whenever("selected", showSelectedTurn);
whenever("alone", showAlone);
