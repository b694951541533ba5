// What the keys and buttons do.

import * as calendar from "./calendar.js";
import { commandOf } from "./keys.js";
import * as panels from "./panels.js";
import { enqueue, isBusy } from "./queue.js";
import { get, post } from "./server.js";
import { $, count, setText } from "./text.js";

const TIME_TO_LOOK = 200; // milliseconds. A key that is pressed sooner was not meant for what is new.
const TOO_QUICK = "That came before you could see what was new, so it was ignored.";

let camera = 0;
let view = null; // what the server last said of this camera
let current = 0; // the day at the moving end of the selection
let anchor = 0; // the day at its other end
let followsSuggestions = false; // the suggestions set the end of the selection
let chosenPhoto = null; // another photo of the current day, which the user has stepped to
let isAsking = false; // the page chose the current day, and will choose the next
let jumpedAt = -Infinity; // when the page last chose another day by itself, or refused an answer
let changedAt = -Infinity; // when the suggestions last changed
let isSaving = false;
let failure = ""; // why the user's last command failed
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
  panels.showAlerts(`${failure} ${view.problem}`.trim(), view.overwritten);
  panels.showCameras(view.cameras, camera);
  panels.showNotes(view.notes);
  calendar.update(view.days);
  showSelection();
}

async function refresh() {
  const suggestions = () => view.days.map((day) => day.suggestion).join();
  const before = suggestions();
  view = await get(`cameras/${camera}`);
  if (suggestions() !== before) changedAt = performance.now();
  showView();
  examine();
}

function run(command) {
  enqueue(command, async (reason) => {
    if (isSaving) {
      failure = `Your last answer was not saved. ${reason}`;
      jumpedAt = performance.now();
    }
    isSaving = false;
    panels.showAlerts(failure || reason, "");
    if (failure) await refresh().catch(() => {});
  });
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
  jumpedAt = performance.now();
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

// Days with no label are selected only as far as the user can see them.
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
    if (!next.cover && !visible.has(last + 1)) break;
  }
  anchor = Math.min(anchor, current);
  moveTo(last, { extend: true });
  followsSuggestions = true;
  const next = view.days[last + 1];
  const goesOn = next && (!classOf(next) || classOf(next) === start);
  const days = count(last - anchor + 1, "day");
  say(goesOn ? `Selected ${days}, to the end of the screen. Press C for more.` : `Selected ${days}. Press 1, 2, 3 or 4.`);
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
  panels.placeEnlarged();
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
  const before = view.days;
  const number = await change(`cameras/${camera}/answers`, days);
  history.push({ number, camera, place: places[0], wasAsking: isAsking });
  const hasFlipped = (day, place) => day.suggestion && before[place].suggestion && day.suggestion !== before[place].suggestion;
  const flipped = view.days.filter(hasFlipped).length;
  const saved = view.problem ? `${done}, but not saved yet.` : `${done}. Saved in ${view.file}.`;
  say(flipped ? `${saved} This changed ${count(flipped, "suggestion")}.` : saved);
}

async function change(address, body) {
  isSaving = true;
  const result = await post(address, body);
  isSaving = false;
  await refresh();
  return result;
}

async function label(cover, pressedAt) {
  if (pressedAt < jumpedAt + TIME_TO_LOOK) return say(TOO_QUICK);
  const selected = selection();
  // In a range, a day that already has this label stays as it is, and so stays marked as accepted.
  const places = selected.filter((place) => selected.length === 1 || view.days[place].cover !== cover);
  const isAccepted = (place) => followsSuggestions && place !== anchor && view.days[place].suggestion === cover;
  const replaced = places.filter((place) => view.days[place].cover).length;
  const days = count(places.length, "day");
  const replacing = replaced && selected.length > 1 ? `, replacing ${count(replaced, "label")}` : "";
  const done = cover ? `Labelled ${days} as ${cover}${replacing}` : `Removed the label of ${days}`;
  if (places.length) await save(places, () => cover, isAccepted, done);
  if (isAsking && cover) return carryOn();
  // While the user checks suggestions, the calendar must not scroll under them.
  const next = selected.at(-1) + 1;
  const wouldScroll = !isEnlarged() && !calendar.onScreen().has(next);
  moveTo(cover && !(wouldScroll && view.days[next]?.suggestion) ? next : current);
}

async function accept(pressedAt) {
  if (pressedAt < Math.max(jumpedAt, changedAt) + TIME_TO_LOOK) return say(TOO_QUICK);
  const places = acceptable();
  if (!places.length) return say("There is nothing to accept on the screen. Answer the doubtful days, or select them first.");
  await save(places, (day) => day.suggestion, () => true, `Accepted ${count(places.length, "suggestion")}`);
  const next = view.days.findIndex((day, place) => isSure(day) && place > places.at(-1));
  if (next >= 0) moveTo(next, { block: "start" });
  else carryOn();
}

async function undo() {
  const last = history.pop(); // if another tab has changed those days, it cannot be undone later either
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

// Each takes the time at which it was asked for.
const ANSWERS = {
  bare: (time) => label("bare", time),
  patchy: (time) => label("patchy", time),
  snow: (time) => label("snow", time),
  unusable: (time) => label("unusable", time),
  clear: (time) => label("", time),
  accept,
};

const COMMANDS = {
  ...ANSWERS,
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

function runForUser(command) {
  const time = performance.now();
  run(() => {
    if (failure && time >= jumpedAt + TIME_TO_LOOK) {
      failure = "";
      showView();
    }
    return command(time);
  });
}

const focusCalendar = () => $("#calendar").focus({ preventScroll: true });

document.addEventListener("keydown", (event) => {
  const [move, command] = [MOVES[event.key], COMMANDS[commandOf(event)]];
  if (!view || event.altKey || !(move || command)) return;
  event.preventDefault();
  focusCalendar();
  if (move) runForUser(() => move(event.shiftKey));
  else if (!event.repeat) runForUser(command); // a key that is held down labels nothing unseen
});

document.addEventListener("click", ({ target, shiftKey, detail: clicks }) => {
  const [button, place] = [target.closest("button"), calendar.placeOf(target)];
  const name = target.id === "photo" ? "enlarge" : button?.dataset.command;
  if (place >= 0) runForUser(() => (clicks > 1 && !shiftKey ? enlarge(true) : moveTo(place, { extend: shiftKey })));
  else if (name in ANSWERS && clicks > 1) run(() => say("A double click counts as one answer."));
  else if (name) runForUser(COMMANDS[name]);
  else if (button) runForUser(() => openCamera(Number(button.value)));
  if (button && clicks) focusCalendar(); // or Enter would press the button again
});

$("#calendar").addEventListener("scroll", showAcceptable);
$("#calendar").addEventListener("load", () => requestAnimationFrame(showAcceptable), true);
window.addEventListener("resize", showAcceptable);
window.addEventListener("beforeunload", (event) => isSaving && event.preventDefault());

run(async () => {
  await openCamera(await get("start"));
  focusCalendar();
  // This shows another tab's answers, and says when saving stops or starts working.
  setInterval(() => document.hidden || isBusy() || run(refresh), 3000);
});
