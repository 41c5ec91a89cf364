"use strict";
// Every speaker and kind of error has a labelled row of its own, so colour is only decoration.
const COLOURS = ["#1f5fa8", "#b4530a", "#1d7a5a", "#8a3f94", "#6b6410", "#17707f"];
const GROUP_COLOURS = { reference: "#666c75", errors: "#a81f2d" };
const LABELS = 130, ROW = 26, HEADING = 24, AXIS = 22;
const TICKS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400];

const { duration, audio: source, lanes } = JSON.parse(document.getElementById("data").textContent);
const [audio, canvas, position, noAudio] = ["audio", "canvas", "#position", "#no-audio"].map((s) => document.querySelector(s));
const whole = Math.max(duration, 1);
const view = { start: 0, length: whole };
const backdrop = document.createElement("canvas"); // All but the playhead, so that playing redraws little.
const grouped = lanes.some((lane) => lane.group !== "found");

const plotWidth = () => Math.max(canvas.clientWidth - LABELS, 1);
const toX = (time) => LABELS + ((time - view.start) / view.length) * plotWidth();
const isVisible = (time) => view.start <= time && time <= view.start + view.length;
const clock = (time) => new Date(1000 * time).toISOString().slice(whole >= 3600 ? 11 : 14, 19);

function drawLane(pen, lane, top, colour) {
  pen.fillStyle = "#1b1f24";
  pen.fillText(lane.name, 0, top + ROW / 2, LABELS - 8);
  pen.fillStyle = "#eef0f3";
  pen.fillRect(LABELS, top + 3, plotWidth(), ROW - 6);
  // Where many turns share a pixel, the bar's height shows how much of it they fill.
  const filled = new Float32Array(plotWidth());
  for (const [start, end] of lane.spans) {
    const left = Math.max(toX(start) - LABELS, 0), right = Math.min(toX(end) - LABELS, filled.length);
    for (let x = Math.floor(left); x < right; x++) filled[x] += Math.min(right, x + 1) - Math.max(left, x);
  }
  pen.fillStyle = colour;
  filled.forEach((share, x) => {
    const height = share > 0 ? Math.max(Math.min(share, 1) * (ROW - 6), 2) : 0;
    pen.fillRect(LABELS + x, top + ROW - 3 - height, 1, height);
  });
}

function drawAll() {
  const headings = grouped ? new Set(lanes.map((lane) => lane.group)).size : 0;
  const height = AXIS + lanes.length * ROW + headings * HEADING;
  canvas.style.height = `${height}px`;
  backdrop.width = canvas.width = canvas.clientWidth * devicePixelRatio;
  backdrop.height = canvas.height = height * devicePixelRatio;
  const pen = backdrop.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  pen.font = "12px system-ui, sans-serif";
  pen.fillStyle = "#4a5059";
  const tick = TICKS.find((seconds) => (seconds / view.length) * plotWidth() > 80) ?? TICKS.at(-1);
  for (let time = Math.ceil(view.start / tick) * tick; isVisible(time); time += tick) {
    pen.fillRect(Math.round(toX(time)), 4, 1, AXIS - 6);
    if (toX(time) + 56 < canvas.clientWidth) pen.fillText(clock(time), toX(time) + 4, AXIS / 2);
  }
  let top = AXIS;
  lanes.forEach((lane, index) => {
    if (grouped && lane.group !== lanes[index - 1]?.group) {
      pen.font = "bold 13px system-ui, sans-serif";
      pen.fillStyle = "#1b1f24";
      pen.fillText(lane.group, 0, top + HEADING - 8);
      top += HEADING;
    }
    pen.font = "14px system-ui, sans-serif";
    drawLane(pen, lane, top, GROUP_COLOURS[lane.group] ?? COLOURS[index % COLOURS.length]);
    top += ROW;
  });
  drawPlayhead();
}

function drawPlayhead() {
  const pen = canvas.getContext("2d");
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(backdrop, 0, 0);
  if (isVisible(audio.currentTime)) pen.fillRect(toX(audio.currentTime) * devicePixelRatio, 0, 2, canvas.height);
}

function show(start, length) {
  view.length = Math.min(Math.max(length, 2), whole);
  view.start = Math.min(Math.max(start, 0), whole - view.length);
  position.hidden = view.length === whole;
  position.value = view.start / (whole - view.length || 1);
  drawAll();
}

function zoom(factor) {
  const centre = isVisible(audio.currentTime) ? audio.currentTime : view.start + view.length / 2;
  show(centre - (view.length * factor) / 2, view.length * factor);
}

const play = () => audio.play().catch(() => {}); // Missing audio has its own notice.

canvas.onclick = ({ offsetX }) => {
  if (offsetX < LABELS) return;
  audio.currentTime = view.start + ((offsetX - LABELS) / plotWidth()) * view.length;
  drawPlayhead();
  play();
};
canvas.onkeydown = (event) => {
  const skip = { ArrowLeft: -5, ArrowRight: 5 }[event.key];
  if (skip) audio.currentTime += skip;
  else if (event.key !== " ") return;
  else if (audio.paused) play();
  else audio.pause();
  event.preventDefault();
};
let lastTime = 0;
audio.ontimeupdate = () => {
  // Follow the playhead out of view, but leave a reader who has scrolled elsewhere alone.
  if (isVisible(lastTime) && !isVisible(audio.currentTime)) show(audio.currentTime, view.length);
  else drawPlayhead();
  lastTime = audio.currentTime;
};
audio.onerror = () => (noAudio.hidden = false);
noAudio.querySelector("input").onchange = ({ target }) => (audio.src = URL.createObjectURL(target.files[0]));
document.getElementById("in").onclick = () => zoom(1 / 3);
document.getElementById("out").onclick = () => zoom(3);
position.oninput = () => show(position.value * (whole - view.length), view.length);
window.onresize = drawAll;

if (source) audio.src = source;
else noAudio.hidden = false;
show(0, whole);
