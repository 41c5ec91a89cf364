// Finding the audio: where it was, then beside the page, then wherever the reader says.
const LENGTH_TOLERANCE = 1; // Seconds. Codecs pad a little.
const untriedLinks = [...page.audioLinks];
let audioName = page.audioName;

function tellOfAudio(message) {
  byId("audio-notice").textContent = message;
  byId("no-audio").hidden = !message;
}

// A browser cannot seek in what a server sends without ranges, so such a file is fetched whole.
async function seekableSource(link) {
  if (!new URL(link, location.href).protocol.startsWith("http")) return link;
  const response = await fetch(link, { headers: { Range: "bytes=0-0" } }).catch(() => null);
  if (response?.status !== 200) return link;
  return response.blob().then(URL.createObjectURL, () => link);
}

async function tryNextLink() {
  if (untriedLinks.length) audio.src = await seekableSource(untriedLinks.shift());
  else if (audioName) tellOfAudio(`${audioName} was not found, or this browser cannot play it.`);
  else tellOfAudio("This page was written without audio.");
}

audio.addEventListener("error", tryNextLink);
audio.addEventListener("loadedmetadata", () => {
  if (!Number.isFinite(audio.duration)) return tellOfAudio("");
  // A page that was written without audio may know only where its last turn ends.
  const shortfall = page.duration - audio.duration;
  const differs = (page.audioName ? Math.abs(shortfall) : shortfall) > LENGTH_TOLERANCE;
  const lengths = `${audioName} is ${clock(audio.duration)} long, but this page is of ${clock(page.duration)}.`;
  tellOfAudio(differs ? `${lengths} Is it the right recording?` : "");
});
byId("audio-file").onchange = ({ target: { files: [file] } }) => {
  if (!file) return;
  audioName = file.name;
  audio.src = URL.createObjectURL(file);
};
