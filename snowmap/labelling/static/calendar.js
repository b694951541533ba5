// The calendar of thumbnails. Days are known by their place in the camera's list.

import { $, dayAndMonth, element, longDate, monthName, setText, stateInWords } from "./text.js";

const FULL_MONTH = 8; // a month with fewer days of photos shares its rows with its neighbours
const grid = $("#calendar");
let cells = [];

export function build(days) {
  const months = Map.groupBy(days, (day) => day.date.slice(0, 7));
  const parts = [];
  let heading = "";
  cells = [];
  for (const [month, itsDays] of months) {
    const isFull = itsDays.length >= FULL_MONTH;
    const title = isFull ? monthName(month) : month.slice(0, 4);
    if (title !== heading) parts.push(element("h3", { role: "presentation" }, (heading = title)));
    let next = Number(itsDays[0].date.slice(8));
    for (const day of itsDays) {
      const number = Number(day.date.slice(8));
      if (isFull && number > next) parts.push(gap(next, number - 1));
      parts.push(cell(isFull ? number : dayAndMonth(day.date)));
      next = number + 1;
    }
  }
  grid.replaceChildren(...parts);
  grid.scrollTop = 0;
}

function gap(first, last) {
  const days = first === last ? first : `${first}–${last}`;
  return element("div", { className: "gap", ariaHidden: "true" }, `${days}`, element("br"), "no photo");
}

function cell(date) {
  const made = element(
    "div",
    { className: "day", id: `day-${cells.length}`, role: "option" },
    element("img", { loading: "lazy", alt: "", draggable: false }),
    element("span", { className: "date" }, `${date}`),
    element("span", { className: "tag" }),
  );
  cells.push(made);
  return made;
}

export function update(days) {
  days.forEach((day, place) => {
    const [image, , tag] = cells[place].children;
    const address = day.photo ? `thumbnails/${day.photo.number}` : null;
    if (!address) image.removeAttribute("src");
    else if (image.getAttribute("src") !== address) image.src = address;
    tag.className = `tag ${day.cover || (day.suggestion && `${day.suggestion} suggested`)}`;
    setText(tag, tagOf(day));
    cells[place].ariaLabel = `${longDate(day.date)}: ${stateInWords(day)}`;
  });
}

function tagOf(day) {
  if (day.cover) return (day.accepted ? "✓ " : "") + day.cover[0].toUpperCase() + day.cover.slice(1);
  if (day.suggestion) return `${day.suggestion}?`;
  if (!day.photo) return "unreadable";
  return day.photo.infrared ? "infrared" : "";
}

export function select(first, last, current) {
  cells.forEach((cell, place) => {
    cell.ariaSelected = first <= place && place <= last;
    cell.classList.toggle("current", place === current);
  });
  grid.setAttribute("aria-activedescendant", cells[current].id);
}

export const scrollTo = (place, block = "nearest") => cells[place].scrollIntoView({ block });
export const placeOf = (target) => cells.indexOf(target.closest(".day"));

function inFrame() {
  const frame = grid.getBoundingClientRect();
  return [...cells.keys()].filter((place) => {
    const { top, bottom } = cells[place].getBoundingClientRect();
    return top >= frame.top - 1 && bottom <= frame.bottom + 1;
  });
}

const imageOf = (place) => cells[place].firstChild;

// The days whose whole thumbnail the user can see.
export const onScreen = () => new Set(inFrame().filter((place) => imageOf(place).complete && imageOf(place).naturalWidth));
export const loaded = () => Promise.allSettled(inFrame().map((place) => imageOf(place).decode()));

export const rowsOnScreen = () => Math.max(1, Math.floor(grid.clientHeight / cells[0].offsetHeight) - 2);

// The nearest day in the row above (-1) or below (+1).
export function inNextRow(place, direction) {
  const from = cells[place];
  let other = place;
  while (cells[other]?.offsetTop === from.offsetTop) other += direction;
  if (!cells[other]) return place;
  const row = cells.filter((cell) => cell.offsetTop === cells[other].offsetTop);
  const distance = (cell) => Math.abs(cell.offsetLeft - from.offsetLeft);
  return cells.indexOf(row.reduce((best, cell) => (distance(cell) < distance(best) ? cell : best)));
}

export function zoom(factor) {
  const width = parseFloat(getComputedStyle(grid).getPropertyValue("--thumbnail")) * factor;
  grid.style.setProperty("--thumbnail", `${Math.min(320, Math.max(64, width))}px`);
}
