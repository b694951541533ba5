// Which command a key stands for.

const KEYS = {
  1: "bare", 2: "patchy", 3: "snow", 4: "unusable", delete: "clear", backspace: "clear",
  a: "accept", z: "undo", n: "question", c: "toChange", j: "nextCamera", k: "previousCamera",
  ",": "earlier", ".": "later", "+": "larger", "=": "larger", "-": "smaller",
  enter: "enlarge", " ": "enlarge", escape: "escape",
};

export function commandOf(event) {
  // The key's position counts for digits, as on French keyboards, and for other alphabets.
  const isLatin = /^[ -~]$/.test(event.key);
  const position = event.code.match(isLatin ? /^Digit([1-4])$/ : /^(?:Key|Digit)(.)$/)?.[1];
  const name = KEYS[event.key.toLowerCase()] ?? KEYS[position?.toLowerCase()];
  if (event.ctrlKey || event.metaKey) return name === "undo" && !event.shiftKey ? name : undefined;
  const pressesButton = name === "enlarge" && event.target.closest("button, summary");
  return pressesButton ? undefined : name;
}
