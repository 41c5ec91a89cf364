// Saving the corrected turns and transcript as downloads, and asking before corrections are lost.
let savedState = state;

function formatRttm() {
  const spans = presentSpeakers().flatMap((speaker) => spansOf(speaker).map((span) => ({ ...span, name: state.names[speaker] })));
  const line = ({ start, end, name }) =>
    `SPEAKER ${page.recording} 1 ${start.toFixed(3)} ${(end - start).toFixed(3)} <NA> <NA> ${asRttmField(name)} <NA> <NA>\n`;
  return spans.sort((first, second) => first.start - second.start).map(line).join("");
}

function formatTranscript() {
  const paragraphs = [];
  for (const passage of passages) {
    const name = passageName(passage);
    const text = passage.words.map((word) => word.text).join("");
    if (paragraphs.at(-1)?.name === name) paragraphs.at(-1).text += text;
    else paragraphs.push({ name, start: passage.start, text });
  }
  return paragraphs.map(({ name, start, text }) => `[${clock(start)}] ${name}: ${text.trim()}\n`).join("\n");
}

function download(suffix, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  element("a", { href, download: page.recording + suffix }).click();
  savedState = state;
}

byId("save-turns").onclick = () => download(".rttm", formatRttm());
byId("save-transcript").onclick = () => download(".txt", formatTranscript());
byId("save-transcript").hidden = !words.length;
window.addEventListener("beforeunload", (event) => {
  document.activeElement?.blur(); // A name that is still being typed is a correction too.
  if (state !== savedState) event.preventDefault();
});
