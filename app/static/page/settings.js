// The player's settings, which stay in the browser.

import { h } from "../board/dom.js";
import { stored } from "./storage.js";
import { choice, dialog, field } from "./ui.js";

const DEFAULTS = { name: "Player", deck: "two", pace: "1", hints: "rated" };
const BOT_PAUSE_SECONDS = 0.45;

export const settings = () => ({ ...DEFAULTS, ...stored.get("settings", {}) });
export const botPause = () => BOT_PAUSE_SECONDS * settings().pace;
export const nameField = () =>
  field(
    "Your name",
    h("input", { name: "name", value: settings().name, required: true, maxlength: 24, autocomplete: "nickname" }),
  );

export function changeSettings(changes) {
  stored.set("settings", { ...settings(), ...changes });
  applySettings();
}

export function applySettings() {
  document.body.classList.toggle("pt-four-colours", settings().deck === "four");
  document.body.style.setProperty("--pace", settings().pace);
}

export function settingsDialog() {
  const { deck, pace, hints } = settings();
  const fields = [
    nameField(),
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
  dialog("Settings", fields, { action: "Save", submit: changeSettings });
}
