// Requests to the server, which knows this browser by its cookies.

/** The status of a command that repeats an earlier one, or that the table has moved past. It needs no notice. */
export const STALE = 409;

/** A GET, or with `body` a POST. A refusal is thrown with its `status`, which is 0 for a lost connection. */
export async function request(path, body) {
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: { "Content-Type": "application/json" },
  }).catch(() => {
    throw Object.assign(new Error("the server cannot be reached"), { status: 0 });
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({ detail: "the server could not answer" }));
  throw Object.assign(new Error(detail), { status: response.status });
}

export const inRoom = (room, act, body = {}) => request(`rooms/${encodeURIComponent(room)}/${act}`, body);

export function enter({ room }) {
  location.hash = `#/table/${room}`;
}

export const openTable = async (body) => enter(await request("tables", body));
