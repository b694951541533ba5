// Words, dates and elements. Users' names only ever become text, never markup.

export const $ = (selector) => document.querySelector(selector);

export function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

// Changing nothing keeps a screen reader from saying it again.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function dateFormat(parts) {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...parts });
  return (date) => format.format(new Date(date));
}

export const longDate = dateFormat({ day: "numeric", month: "long", year: "numeric" });
export const monthName = dateFormat({ month: "long", year: "numeric" });
export const dayAndMonth = dateFormat({ day: "numeric", month: "short" });

export function stateInWords(day) {
  if (day.cover) return day.accepted ? `Accepted as ${day.cover}` : `Labelled ${day.cover}`;
  if (!day.suggestion) return "No label";
  return `No label. The suggestion is ${day.suggestion}${day.isDoubtful ? ", with doubt" : ""}.`;
}
