// Requests to the server, and the tokens that this browser holds for its tables.

import { stored } from "./storage.js";

const KEPT_TABLES = 50;

/** A GET, or with `body` a POST. A refusal is thrown with its `status`; a lost connection has none. */
export async function request(path, body, token) {
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
  }).catch(() => {
    throw new Error("the server cannot be reached");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(detail), { status: response.status });
}

/** The tables that this browser has sat at, newest first, each as {id, token, kind, ...}. An `address` stands in for the id. */
export const knownTables = () => stored.get("tables", []);

export function tableRequest(id, path = "", body) {
  const table = knownTables().find((known) => (known.address ?? known.id) === id);
  return request(`tables/${encodeURIComponent(table?.id ?? id)}${path}`, body, table?.token);
}

export function enterTable(table) {
  stored.set("tables", [table, ...knownTables()].slice(0, KEPT_TABLES));
  location.hash = `#/table/${table.address ?? table.id}`;
}

export async function openTable(body) {
  enterTable({ ...(await request("tables", body)), kind: body.kind });
}

/** The state of the newest table of a kind, if the server still has it. */
export async function latestTable(kind) {
  const table = knownTables().find((known) => known.kind === kind);
  return table && tableRequest(table.id).catch(() => null);
}

/** Makes a function that runs tasks one after another, so that an old answer never overwrites a newer one. */
export function inTurn() {
  let last = Promise.resolve();
  return (task) => (last = last.then(task, task));
}
