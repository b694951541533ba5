// All that is shown around the calendar: the cameras, the selected day, advice and problems.

import { $, count, element, longDate, setText, stateInWords } from "./text.js";

export function showCameras(cameras, current) {
  const list = $("#cameras");
  if (!list.children.length) list.append(...cameras.map(cameraItem));
  cameras.forEach(({ days, labelled }, number) => {
    const button = list.children[number].firstChild;
    const [, bar, words] = button.children;
    button.ariaCurrent = number === current;
    bar.value = labelled / days;
    setText(words, labelled === days ? `✓ All ${count(days, "day")}` : `${labelled} of ${count(days, "day")}`);
  });
  setText($("#camera"), cameras[current].name);
}

function cameraItem({ name }, number) {
  const parts = [element("b", {}, name), element("progress", { ariaHidden: "true" }), element("span", { className: "quiet" })];
  return element("li", {}, element("button", { value: number, tabIndex: -1 }, ...parts));
}

export function showNotes(notes) {
  const box = $("#notes");
  box.hidden = !notes.length;
  if (box.lastChild.textContent === notes.join("")) return;
  setText(box.firstChild, `${count(notes.length, "problem")} with the files`);
  box.lastChild.replaceChildren(...notes.map((note) => element("li", {}, note)));
}

export function showAlerts(problem, overwritten) {
  $("#problem").hidden = !problem;
  setText($("#problem"), problem);
  $("#overwritten").hidden = !overwritten;
  setText($("#overwritten span"), overwritten);
  placeEnlarged();
}

// The enlarged photo leaves the alerts, the camera's name and the status in view.
export const placeEnlarged = () => document.body.style.setProperty("--top", `${$("#advice").offsetTop}px`);

export function showSelection(selected, day, photo) {
  const [first, last] = [selected[0], selected.at(-1)].map(({ date }) => longDate(date));
  const [heading, detail] = $("#selection").children;
  setText(heading, selected.length > 1 ? count(selected.length, "day") : first);
  setText(detail, selected.length > 1 ? `${first} to ${last}` : stateInWords(day));
  for (const button of $("#classes").children) {
    button.ariaPressed = selected.every(({ cover }) => cover === button.dataset.command);
  }
  $("#step").hidden = day.photos < 2;
  const facts = [photo?.time, photo?.infrared && "infrared", day.photos > 1 && count(day.photos, "photo"), photo?.path];
  setText($("#caption"), photo ? facts.filter(Boolean).join(" · ") : "No photo of this day can be read.");
  showPhoto(photo, day);
}

let wanted = null;

// The thumbnail comes at once, so the last day's photo never stands under this day's date.
function showPhoto(photo, day) {
  const address = photo ? `photos/${photo.number}` : "";
  if (address === wanted) return;
  wanted = address;
  const image = element("img", { id: "photo", alt: `The photo of ${longDate(day.date)}` });
  $("#photo").replaceWith(image);
  if (!photo) return;
  image.src = `thumbnails/${photo.number}`;
  // The pause spares the server while an arrow key is held down.
  setTimeout(() => image.isConnected && (image.src = address), 120);
}

export function showAcceptable(number, inSelection) {
  const which = inSelection ? count(number, "selected suggestion") : `${count(number, "suggestion")} on the screen`;
  $("#accept").disabled = !number;
  setText($("#accept span"), number ? `Accept ${which}` : "Accept the suggestions on the screen");
}

export function adviceFor(view, isAsking) {
  const open = view.days.filter((day) => !day.cover);
  const cameras = view.cameras.filter((camera) => camera.labelled < camera.days);
  if (!open.length && cameras.length) return "Every day of this camera has a label. Press J for the next camera.";
  if (!open.length) return "Every day of every camera has a label. You can close this page, and stop snowmap with Ctrl+C in its terminal.";
  if (view.toExamine) return `snowmap is looking at the photos, with ${count(view.toExamine, "day")} to go. You can already give labels.`;
  if (open.every((day) => !day.photo)) return "The photos of the remaining days cannot be read. If their drive was unplugged, plug it in and reload this page.";
  if (isAsking) return "How much of the ground has snow on the selected day? Press 1, 2, 3 or 4. After about ten answers, most suggestions are right.";
  if (open.some((day) => day.suggestion)) {
    const more = view.asks ? " Press N to answer the doubtful days." : "";
    return `Look through the suggestions on the screen, and correct any that are wrong or patchy. Then press A to accept the rest.${more}`;
  }
  return `There is no suggestion for the remaining ${count(open.length, "day")}. Suggestions need a colour photo, and answers both with and without snow. Press N to go to one.`;
}
