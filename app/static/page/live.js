// The page's one stream from the server, and the latest of each part that it has pushed.

import { request } from "./api.js";
import { stored } from "./storage.js";

const RETRY_MILLISECONDS = 500;
const CROWDED_RETRY_MILLISECONDS = 60_000;
// The codes with which the server ends a stream.
const [NEW_IDENTITY, NO_PLACE, CROWDED] = [4401, 4403, 4429];

/**
 * `server` and `me` are always there once `connected` resolves. `lobby`, or `room`, `table` and `chat`, are there for
 * what the page watches. `condition` is "online", "offline" or "resting". `tableAt` and `meAt` are when
 * those parts arrived.
 */
export const live = { condition: "online" };
/** Fires "change" after any change to `live` or the settings, "identity" after signing in or out, and "refused". */
export const events = new EventTarget();
export const announceChange = () => events.dispatchEvent(new Event("change"));

const otherTabs = new BroadcastChannel("identity");
let socket, retry, arrived;
let watching = null;
let attempts = 0;
export const connected = new Promise((resolve) => (arrived = resolve));

/** Calls `draw` now and after each change, until the screen is left. */
export function follow(signal, draw) {
  draw();
  events.addEventListener("change", draw, { signal });
}

/** What a clock reads now, given when its part arrived. */
export const secondsOn = ({ seconds, rate }, since) =>
  Math.max(seconds + (rate * (performance.now() - since)) / 1000, 0);

/** Calls `act` every so often until the screen is left. */
export function repeat(signal, milliseconds, act) {
  const timer = setInterval(() => (signal?.aborted ? clearInterval(timer) : act()), milliseconds);
}

/** Keeps up what the server does not push, by calling `refresh` while the page is in sight. */
export const poll = (signal, milliseconds, refresh) =>
  repeat(signal, milliseconds, () => !document.hidden && live.condition === "online" && refresh());

/** Asks for the pushes of a room or of "lobby", starting from any `parts` that are known already. */
export function watch(target, parts = {}) {
  watching = target;
  Object.assign(live, { lobby: null, room: null, table: null, chat: [] });
  receive(parts);
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ watch: target }));
  else if (live.condition === "resting") connect();
}

/** After signing in or out, which all of the browser's tabs share. */
export function changeIdentity() {
  otherTabs.postMessage(null);
  return connect();
}

export async function connect() {
  const attempt = ++attempts;
  clearTimeout(retry);
  if (socket) socket.onclose = socket.onmessage = null;
  socket?.close();
  const hello = await request("hello", { former_name: formerName() }).catch((error) => ({ error }));
  if (attempt !== attempts) return;
  live.trouble = hello.error?.status ? hello.error.message : null;
  if (hello.error) return retryIn(RETRY_MILLISECONDS * (live.trouble ? 10 : 1), "offline");
  live.accounts = hello.accounts;

  let number = 0;
  socket = new WebSocket(new URL("api/stream", location).href.replace(/^http/, "ws"));
  socket.onopen = () => socket.send(JSON.stringify({ watch: watching }));
  socket.onmessage = ({ data }) => {
    const push = JSON.parse(data);
    // A new stream begins with everything, so that is the way to catch up.
    if (push.number !== ++number) return connect();
    const { server, me } = push.parts;
    const isAnother = me && live.me && (me.id !== live.me.id || me.account !== live.me.account);
    live.condition = "online";
    receive(push.watching === watching ? push.parts : { ...(server && { server }), ...(me && { me }) });
    arrived();
    if (isAnother) events.dispatchEvent(new Event("identity"));
    announceChange();
  };
  socket.onclose = ({ code, reason }) => {
    if (code === NO_PLACE) {
      watching = null;
      events.dispatchEvent(new CustomEvent("refused", { detail: reason || "you have no place at this table" }));
      connect();
    } else if (code === CROWDED) retryIn(CROWDED_RETRY_MILLISECONDS, "resting");
    else if (code === NEW_IDENTITY && !number) {
      live.trouble = "the table needs cookies; allow them and reload the page";
      retryIn(10 * RETRY_MILLISECONDS, "offline");
    } else retryIn(RETRY_MILLISECONDS, code === NEW_IDENTITY ? "online" : "offline");
  };
}

function receive(parts) {
  const now = performance.now();
  Object.assign(live, parts, parts.table && { tableAt: now }, parts.me && { meAt: now });
}

function retryIn(milliseconds, condition) {
  live.condition = condition;
  retry = setTimeout(connect, milliseconds);
  announceChange();
}

/** The name under which the first release kept this browser's record. */
const formerName = () => stored.get("settings", {}).name ?? (stored.get("tables") && "Player");

otherTabs.onmessage = connect;
// A socket can take a long time to notice that the network has gone.
addEventListener("offline", connect);
addEventListener("pointerdown", () => live.condition === "resting" && connect());
