// Requests to `snowmap label`. Addresses are relative, so each one carries the secret.

export class ChangedElsewhere extends Error {}
export class NoServer extends Error {}

async function request(address, options) {
  const response = await fetch(address, options).catch(() => null);
  if (!response || response.status === 403) throw new NoServer(); // 403: a new run has a new secret
  if (response.status === 409) throw new ChangedElsewhere();
  if (!response.ok) throw new Error(`${address} gave status ${response.status}`);
  return response.json();
}

export const get = (address) => request(address);
export const post = (address, body = null) =>
  request(address, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
