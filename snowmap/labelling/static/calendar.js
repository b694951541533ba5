// The calendar of thumbnails. Days are known by their place in the camera's list.

import { $, dayAndMonth, element, longDate, monthName, setText, stateInWords } from "./text.js";

const FULL_MONTH = 8; // a month with fewer days of photos shares its rows with its neighbours
const grid = $("#calendar");
const COLUMNS = [16, 11, 8, 5, 4, 3, 2]; // a month nearly fills its last row with these
let size = COLUMNS.findIndex((columns) => grid.clientWidth / columns >= 72 || columns === 2);
let cells = [];
zoom(0);

export function build(days) {
  cells = [];
  grid.replaceChildren(...blocks(days).flatMap(({ isFull, days }) => (isFull ? fullMonth(days) : sparseMonths(days))));
  grid.scrollTop = 0;
}

function blocks(days) {
  const months = new Map(days.map((day) => [day.date.slice(0, 7), []]));
  for (const day of days) months.get(day.date.slice(0, 7)).push(day);
  const found = [];
  for (const month of months.values()) {
    const isFull = month.length >= FULL_MONTH;
    if (!isFull && found.at(-1)?.isFull === false) found.at(-1).days.push(...month);
    else found.push({ isFull, days: month });
  }
  return found;
}

const heading = (text) => element("h3", { role: "presentation" }, text);

function fullMonth(days) {
  const numbers = days.map((day) => Number(day.date.slice(8)));
  const withGap = (number, n) => (number > numbers[n - 1] + 1 ? [gap(numbers[n - 1] + 1, number - 1), cell(number)] : [cell(number)]);
  return [heading(monthName(days[0].date)), ...numbers.flatMap(withGap)];
}

function sparseMonths(days) {
  const names = new Set([days[0], days.at(-1)].map((day) => monthName(day.date)));
  const startsYear = (day, n) => n > 0 && day.date.slice(0, 4) !== days[n - 1].date.slice(0, 4);
  const dates = days.map((day, n) => dayAndMonth(day.date) + (startsYear(day, n) ? ` ${day.date.slice(0, 4)}` : ""));
  return [heading([...names].join(" to ")), ...dates.map(cell)];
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
  if (day.suggestion) return `${day.suggestion}${day.isDoubtful ? "???" : "?"}`;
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

// A step of +1 gives larger thumbnails, and so fewer columns.
export function zoom(step) {
  size = Math.min(Math.max(size + step, 0), COLUMNS.length - 1);
  grid.style.setProperty("--columns", COLUMNS[size]);
}
