// Requests to `snowmap label`. Addresses are relative, so each one carries the secret.

export class ChangedElsewhere extends Error {}

async function request(address, options) {
  const response = await fetch(address, options);
  if (response.status === 409) throw new ChangedElsewhere();
  if (!response.ok) throw new Error(`${address}: ${response.status}`);
  return response.json();
}

export const get = (address) => request(address);
export const post = (address, body = null) =>
  request(address, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
