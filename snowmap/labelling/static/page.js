// What the keys and buttons do. Commands run one at a time, each on what the last one left.

import * as calendar from "./calendar.js";
import * as panels from "./panels.js";
import { ChangedElsewhere, get, post } from "./server.js";
import { $, count, setText } from "./text.js";

const NO_SERVER = "snowmap label is not answering, so nothing can be saved. Start it again, and open the new address.";
const NOT_SAVED = "Your last answer was not saved. ";

let camera = 0;
let view = null; // what the server last said of this camera
let current = 0; // the day at the moving end of the selection
let anchor = 0; // the day at its other end
let followsSuggestions = false; // the suggestions set the end of the selection
let chosenPhoto = null; // another photo of the current day, which the user has stepped to
let isAsking = false; // the page chose the current day, and will choose the next
let lostAnswer = "";
const history = [];

// Showing

const isEnlarged = () => document.body.classList.contains("enlarged");
const isSure = (day) => day.suggestion && !day.isDoubtful;
const say = (message) => setText($("#status"), message);

function selection() {
  const first = Math.min(anchor, current);
  return Array.from({ length: Math.abs(current - anchor) + 1 }, (_, n) => first + n);
}

// Doubtful suggestions are accepted only in a range that the user has selected.
function acceptable() {
  const visible = isEnlarged() ? [current] : [...calendar.onScreen()];
  const selected = new Set(selection());
  const isMeant = (place) => (selected.size > 1 ? selected.has(place) : !view.days[place].isDoubtful);
  return visible.filter((place) => view.days[place].suggestion && isMeant(place));
}

const showAcceptable = () => view && panels.showAcceptable(acceptable().length, anchor !== current);

function showSelection() {
  const [places, day] = [selection(), view.days[current]];
  calendar.select(places[0], places.at(-1), current);
  panels.showSelection(places.map((place) => view.days[place]), day, chosenPhoto ?? day.photo);
  setText($("#advice"), panels.adviceFor(view, isAsking));
  showAcceptable();
}

function showView() {
  panels.showAlerts(lostAnswer + view.problem, view.overwritten);
  panels.showCameras(view.cameras, camera);
  panels.showNotes(view.notes);
  calendar.update(view.days);
  showSelection();
}

async function refresh() {
  view = await get(`cameras/${camera}`);
  showView();
  examine();
}

// The server reads the photos a few at a time, while the user works.
let isExamining = false;
async function examine() {
  if (isExamining || !view.toExamine) return;
  isExamining = true;
  await post(`cameras/${camera}/examine`).catch(() => {}); // the refresh reports any failure
  isExamining = false;
  run(refresh);
}

// Moving

function moveTo(place, { extend = false, block = "nearest" } = {}) {
  current = Math.min(Math.max(place, 0), view.days.length - 1);
  if (!extend) anchor = current;
  followsSuggestions &&= extend;
  chosenPhoto = null;
  isAsking = false;
  calendar.scrollTo(current, block);
  showSelection();
}

function moveByRows(rows, extend) {
  let place = current;
  for (let n = 0; n < Math.abs(rows); n++) place = calendar.inNextRow(place, Math.sign(rows));
  moveTo(place, { extend });
}

const placeOfDate = (date) => view.days.findIndex((day) => day.date === date);

function ask(date) {
  moveTo(placeOfDate(date), { block: "center" });
  isAsking = true;
  showSelection();
}

// On to the next question or, when there have been enough, to the first day that is still open.
function carryOn() {
  const suggested = view.days.findIndex(isSure);
  if (view.questions.length && (view.asks || suggested < 0)) ask(view.questions[0]);
  else if (suggested >= 0) moveTo(suggested, { block: "start" });
  else moveTo(current);
}

async function openCamera(number) {
  view = await get(`cameras/${number}`);
  camera = number;
  current = anchor = 0;
  chosenPhoto = null;
  calendar.build(view.days);
  showView();
  $("#cameras").children[number].scrollIntoView({ block: "nearest" });
  carryOn();
  examine();
}

// Days that only have a suggestion are selected as far as the user can see them.
async function selectToChange() {
  const classOf = (day) => day.cover || day.suggestion;
  enlarge(false);
  calendar.scrollTo(current, "start");
  await calendar.loaded();
  const [start, visible] = [classOf(view.days[anchor]), calendar.onScreen()];
  let last = Math.max(anchor, current);
  for (; last + 1 < view.days.length; last++) {
    const next = view.days[last + 1];
    if (classOf(next) && classOf(next) !== start) break;
    if (next.suggestion && !visible.has(last + 1)) break;
  }
  anchor = Math.min(anchor, current);
  moveTo(last, { extend: true });
  followsSuggestions = true;
  const goesOn = view.days[last + 1] && classOf(view.days[last + 1]) === start;
  say(`Selected ${count(last - anchor + 1, "day")}. Press ${goesOn ? "C for more, or " : ""}1, 2, 3 or 4 to label them.`);
}

async function stepPhoto(step) {
  const day = view.days[current];
  const photos = await get(`cameras/${camera}/${day.date}`);
  const place = photos.findIndex((photo) => photo.number === (chosenPhoto ?? day.photo)?.number);
  chosenPhoto = photos.at((place + step) % photos.length) ?? null;
  showSelection();
}

function enlarge(wanted) {
  document.body.classList.toggle("enlarged", wanted);
  setText($("#size"), wanted ? "Calendar" : "Enlarge");
  showAcceptable();
}

// Labelling

async function save(places, coverOf, isAccepted, done) {
  const days = places.map((place) => {
    const day = view.days[place];
    const photo = (place === current && chosenPhoto) || day.photo;
    const source = isAccepted(place) ? "accepted" : "answered";
    return { date: day.date, cover: coverOf(day), seen: day.cover, photo: photo?.number ?? null, source };
  });
  const number = await change(`cameras/${camera}/answers`, days);
  history.push({ number, camera, place: places[0], wasAsking: isAsking });
  say(view.problem ? `${done}, but not saved yet.` : `${done}. Saved in ${view.file}.`);
}

async function change(address, body) {
  lostAnswer = NOT_SAVED;
  const result = await post(address, body);
  lostAnswer = "";
  await refresh();
  return result;
}

async function label(cover) {
  const places = selection();
  const isAccepted = (place) => followsSuggestions && place !== anchor && view.days[place].suggestion === cover;
  const days = count(places.length, "day");
  await save(places, () => cover, isAccepted, cover ? `Labelled ${days} as ${cover}` : `Removed the label of ${days}`);
  if (isAsking && cover) carryOn();
  else moveTo(cover ? places.at(-1) + 1 : places[0]);
}

async function accept() {
  const places = acceptable();
  if (!places.length) return say("There is nothing to accept on the screen. Answer the doubtful days, or select them first.");
  await save(places, (day) => day.suggestion, () => true, `Accepted ${count(places.length, "suggestion")}`);
  const next = view.days.findIndex((day, place) => isSure(day) && place > places.at(-1));
  if (next >= 0) moveTo(next, { block: "start" });
  else carryOn();
}

async function undo() {
  const last = history.pop();
  if (!last) return say("There is nothing to undo.");
  if (last.camera !== camera) await openCamera(last.camera);
  await change(`undo/${last.number}`);
  if (last.wasAsking) ask(view.days[last.place].date);
  else moveTo(last.place);
  say(view.problem ? "Undone, but not saved yet." : `Undone. Saved in ${view.file}.`);
}

function nextQuestion() {
  const { questions } = view;
  const next = isAsking ? questions.indexOf(view.days[current].date) + 1 : 0;
  if (questions.length) ask(questions[next % questions.length]);
}

function zoom(step) {
  calendar.zoom(step);
  calendar.scrollTo(current);
  showAcceptable();
}

const COMMANDS = {
  bare: () => label("bare"),
  patchy: () => label("patchy"),
  snow: () => label("snow"),
  unusable: () => label("unusable"),
  clear: () => label(""),
  accept,
  undo,
  question: nextQuestion,
  toChange: selectToChange,
  earlier: () => stepPhoto(-1),
  later: () => stepPhoto(1),
  enlarge: () => enlarge(!isEnlarged()),
  escape: () => (isEnlarged() ? enlarge(false) : moveTo(current)),
  larger: () => zoom(1),
  smaller: () => zoom(-1),
  nextCamera: () => openCamera((camera + 1) % view.cameras.length),
  previousCamera: () => openCamera((camera || view.cameras.length) - 1),
  restore: () => change("overwritten/restore"),
  forget: () => change("overwritten/forget"),
};

const MOVES = {
  ArrowLeft: (extend) => moveTo(current - 1, { extend }),
  ArrowRight: (extend) => moveTo(current + 1, { extend }),
  ArrowUp: (extend) => moveByRows(-1, extend),
  ArrowDown: (extend) => moveByRows(1, extend),
  PageUp: (extend) => moveByRows(-calendar.rowsOnScreen(), extend),
  PageDown: (extend) => moveByRows(calendar.rowsOnScreen(), extend),
  Home: (extend) => moveTo(0, { extend }),
  End: (extend) => moveTo(Infinity, { extend }),
};

const KEYS = {
  1: "bare", 2: "patchy", 3: "snow", 4: "unusable", delete: "clear", backspace: "clear",
  a: "accept", z: "undo", n: "question", c: "toChange", j: "nextCamera", k: "previousCamera",
  ",": "earlier", ".": "later", "+": "larger", "=": "larger", "-": "smaller",
  enter: "enlarge", " ": "enlarge", escape: "escape",
};

let queue = Promise.resolve();
let waiting = 0;

function run(command) {
  document.body.ariaBusy = ++waiting > 0;
  queue = queue
    .then(command)
    .catch(async (error) => {
      if (!(error instanceof ChangedElsewhere)) throw error;
      lostAnswer = `${NOT_SAVED}Those days had been changed in another tab or program. The page now shows that change. `;
      await refresh();
    })
    .catch(() => panels.showAlerts(lostAnswer + NO_SERVER, ""))
    .finally(() => (document.body.ariaBusy = --waiting > 0));
}

// On keyboards whose keys type other letters, as in Russian, the key's position counts.
function commandOf(event) {
  const byPosition = /^[ -~]$/.test(event.key) ? event.code.match(/^Digit([1-4])$/) : event.code.match(/^(?:Key|Digit)(.)$/);
  return KEYS[event.key.toLowerCase()] ?? KEYS[byPosition?.[1].toLowerCase()];
}

document.addEventListener("keydown", (event) => {
  const name = commandOf(event);
  const isForButton = name === "enlarge" && event.target.closest("button, summary");
  if (!view || isForButton || event.altKey || ((event.ctrlKey || event.metaKey) && name !== "undo")) return;
  if (MOVES[event.key]) run(() => MOVES[event.key](event.shiftKey));
  else if (!name) return;
  else if (!event.repeat) run(COMMANDS[name]); // a key that is held down labels nothing unseen
  event.preventDefault();
});

document.addEventListener("click", ({ target, shiftKey, detail }) => {
  const [button, place] = [target.closest("button"), calendar.placeOf(target)];
  if (place >= 0) run(() => (detail > 1 && !shiftKey ? enlarge(true) : moveTo(place, { extend: shiftKey })));
  else if (target.id === "photo") run(COMMANDS.enlarge);
  else if (button) run(COMMANDS[button.dataset.command] ?? (() => openCamera(Number(button.value))));
  if (button && detail) $("#calendar").focus({ preventScroll: true }); // or Enter would press it again
});

$("#calendar").addEventListener("scroll", showAcceptable);
$("#calendar").addEventListener("load", () => requestAnimationFrame(showAcceptable), true);
window.addEventListener("resize", showAcceptable);
window.addEventListener("beforeunload", (event) => lostAnswer === NOT_SAVED && waiting && event.preventDefault());

run(async () => {
  await openCamera(await get("start"));
  $("#calendar").focus({ preventScroll: true });
  // This shows another tab's answers, and says when saving stops or starts working.
  setInterval(() => document.hidden || waiting || run(refresh), 3000);
});
