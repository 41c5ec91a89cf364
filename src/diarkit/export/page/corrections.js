// Who has which turn, and the changes that a person makes to that. A speaker is an index into `state.names`.
const turns = page.turns.map(([start, end], index) => ({ start, end, index }));
let state = { names: page.speakers, owners: page.turns.map(([, , speaker]) => speaker) };
const earlierStates = [];
let selectedTurn = null;

const ownerOf = (turn) => state.owners[turn.index];
const nameOf = (turn) => state.names[ownerOf(turn)];
const describeTurn = (turn) => `${nameOf(turn)}, ${clock(turn.start)} to ${clock(turn.end)}`;
const presentSpeakers = () => [...new Set(state.owners)].sort((first, second) => first - second);
const turnsOf = (speaker) => turns.filter((turn) => ownerOf(turn) === speaker);
// The rule of `to_id` in the package.
const asRttmField = (name) => name.normalize("NFC").replace(/[\p{C}\p{Z}]|^[#;]/gu, "_");

// A speaker's talk. Turns may overlap after a merge, and then count once.
function spansOf(speaker) {
  const spans = [];
  for (const { start, end } of turnsOf(speaker)) {
    const last = spans.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else spans.push({ start, end });
  }
  return spans;
}

function correct(changes) {
  earlierStates.push(state);
  state = { ...state, ...changes };
  announce("corrected");
}

function undo() {
  state = earlierStates.pop() ?? state;
  announce("corrected");
}

// Two speakers who would have one name in RTTM are one speaker.
function rename(speaker, name) {
  const isNamesake = (other) => other !== speaker && asRttmField(state.names[other]) === asRttmField(name);
  const namesake = presentSpeakers().find(isNamesake);
  if (namesake === undefined) correct({ names: state.names.with(speaker, name) });
  else correct({ owners: state.owners.map((owner) => (owner === speaker ? namesake : owner)) });
}

function giveTurn(turn, speaker) {
  let number = state.names.length + 1;
  while (state.names.includes(`speaker${number}`)) number++;
  const names = speaker < state.names.length ? state.names : [...state.names, `speaker${number}`];
  correct({ names, owners: state.owners.with(turn.index, speaker) });
}

function selectTurn(turn) {
  selectedTurn = turn;
  announce("selected");
}
