// Commands run one at a time, each on what the last one left. If one fails, the page says why.

import { ChangedElsewhere, NoServer } from "./server.js";

let queue = Promise.resolve();
let waiting = 0;

export const isBusy = () => waiting > 0;

export function enqueue(command, onFailure) {
  document.body.ariaBusy = ++waiting > 0;
  queue = queue
    .then(command)
    .catch((error) => onFailure(inWords(error)))
    .finally(() => (document.body.ariaBusy = --waiting > 0));
}

function inWords(error) {
  if (error instanceof ChangedElsewhere) return "Those days had been changed in another tab or program. The page now shows that change.";
  if (error instanceof NoServer) return "snowmap label is not answering, so nothing can be saved. Start it again, and open the new address.";
  return `Something went wrong (${error.message}). Reload the page, and look at the terminal for details.`;
}
