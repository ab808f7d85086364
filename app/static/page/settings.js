// The player's name, which the server keeps, and their settings, which stay in the browser.

import { h } from "../board/dom.js";
import { request } from "./api.js";
import { announceChange, connected, follow, live } from "./live.js";
import { patch } from "./patch.js";
import { stored } from "./storage.js";
import { button, choice, dialog, field, item } from "./ui.js";

const DEFAULTS = { deck: "two", pace: "1", hints: "rated" };
const BOT_PAUSE_SECONDS = 0.45;

export const settings = () => ({ ...DEFAULTS, ...stored.get("settings", {}) });
export const botPause = () => BOT_PAUSE_SECONDS * settings().pace;
export const nameField = (value) =>
  field("Your name", h("input", { name: "name", value, required: true, maxlength: 24, autocomplete: "username" }));

const rename = (name) => name !== live.me.name && request("name", { name });

function nameDialog() {
  const note = h("p", {}, "Your record, coins and games stay yours under any name.");
  dialog("Your name", [nameField(live.me.name), note], { action: "Save", submit: ({ name }) => rename(name) });
}

/** Says under which name the player appears, and lets them change it. */
export const nameLine = (words) =>
  item("name", [`${words} `, h("strong", {}, h("bdi", {}, live.me.name))], button("Change name", nameDialog));

export function playingAs(signal, words) {
  const element = h("div");
  follow(signal, () => patch(element, nameLine(words)));
  return element;
}

export function applySettings() {
  document.body.classList.toggle("pt-four-colours", settings().deck === "four");
  document.body.style.setProperty("--pace", settings().pace);
  announceChange();
}

// Another tab has saved them.
addEventListener("storage", applySettings);

export async function settingsDialog() {
  await connected;
  const shown = { ...settings(), name: live.me.name };
  const { deck, pace, hints } = shown;
  const fields = [
    nameField(shown.name),
    field(
      "Deck",
      choice(
        "deck",
        [
          ["two", "Two colours"],
          ["four", "Four colours"],
        ],
        deck,
      ),
    ),
    field(
      "Animation",
      choice(
        "pace",
        [
          [2, "Slow"],
          [1, "Normal"],
          [0.5, "Fast"],
          [0, "None"],
        ],
        pace,
      ),
    ),
    field(
      "Hints",
      choice(
        "hints",
        [
          ["rated", "Rated moves, when I ask"],
          ["always", "Rated moves, on every turn"],
          ["basic", "The basic hint, in TriPeaks"],
          ["off", "Off"],
        ],
        hints,
      ),
    ),
  ];
  // Only what was changed here is saved, since another tab may have changed the rest meanwhile.
  const submit = async (form) => {
    const { name, ...changes } = Object.fromEntries(
      Object.entries(form).filter(([key, value]) => value !== shown[key]),
    );
    if (name) await rename(name);
    stored.set("settings", { ...settings(), ...changes });
    applySettings();
  };
  dialog("Settings", fields, { action: "Save", submit });
}
