// The words, a paragraph a turn. Without words it lists the turns, which a screen reader cannot get from the canvas.
const words = page.words.map(([start, end, text, speaker]) => ({ start, end, text, speaker }));
const wordsByTime = words.toSorted((first, second) => first.start - second.start);
const passages = words.length ? groupWords() : turns.map((turn) => ({ turn, start: turn.start, words: [] }));
let spokenWord;

const passageName = ({ turn, speaker }) => (turn ? nameOf(turn) : (speaker || "unknown"));

// A word belongs to its speaker's nearest turn, and goes wherever that turn is given.
function groupWords() {
  const turnsByName = new Map(state.names.map((name, speaker) => [name, turnsOf(speaker)])), groups = [];
  for (const word of words) {
    const own = turnsByName.get(word.speaker) ?? [], middle = (word.start + word.end) / 2;
    const index = lastStartedBy(own, middle), before = own[index], after = own[index + 1];
    const shared = (turn) => Math.min(turn.end, word.end) - Math.max(turn.start, word.start);
    const turn = before && after && shared(after) > shared(before) ? after : (before ?? after);
    const last = groups.at(-1);
    if (last && last.turn === turn && last.speaker === word.speaker) last.words.push(word);
    else groups.push({ turn, speaker: word.speaker, start: word.start, words: [word] });
  }
  return groups;
}

function drawPassage(passage) {
  const listen = (time) => (passage.turn ? playTurn(passage.turn, time) : playFrom(time));
  passage.heading = element("button", { onclick: () => listen(passage.start) });
  const paragraph = element("p", {}, passage.heading, " ");
  for (const word of passage.words) {
    word.element = element("span", { onclick: () => getSelection().isCollapsed && listen(word.start) }, word.text.trimStart());
    if (word.text.startsWith(" ")) paragraph.append(" ");
    paragraph.append(word.element);
  }
  return paragraph;
}

function drawPassages() {
  if (byId("passages").firstChild) return;
  // The browser lays out only the blocks in sight, which keeps ten hours of words quick.
  for (let first = 0; first < passages.length; first += 50) {
    byId("passages").append(element("div", {}, ...passages.slice(first, first + 50).map(drawPassage)));
  }
  labelPassages();
}

function labelPassages() {
  for (const passage of passages) {
    const { heading, turn, start } = passage, label = `${clock(start)} ${passageName(passage)}`;
    if (!heading || heading.textContent === label) continue;
    heading.textContent = label;
    if (turn) heading.style.color = colourOf(ownerOf(turn));
  }
}

audio.addEventListener("timeupdate", () => {
  spokenWord?.element.classList.remove("spoken");
  spokenWord = wordsByTime[lastStartedBy(wordsByTime, audio.currentTime + SEEK_SLACK)];
  if (audio.currentTime <= spokenWord?.end) spokenWord.element.classList.add("spoken");
});
byId("transcript").ontoggle = drawPassages;
whenever("corrected", labelPassages);
if (words.length) {
  byId("transcript").open = true;
  byId("transcript").querySelector("summary").textContent = "Transcript";
  drawPassages();
}
