// The dialogs of an account.

import { h } from "../board/dom.js";
import { request } from "./api.js";
import { changeIdentity, live } from "./live.js";
import { nameField } from "./settings.js";
import { button, dialog, field, keptNote, notify } from "./ui.js";

const MIN_PASSWORD_LENGTH = 8;
const NO_RESET = "There is no password reset. If you forget your password, the account is lost.";

const passwordField = (label, name, isNew) =>
  field(
    label,
    h("input", {
      name,
      type: "password",
      required: true,
      minlength: isNew && MIN_PASSWORD_LENGTH,
      autocomplete: isNew ? "new-password" : "current-password",
    }),
  );

async function become(path, body = {}) {
  await request(path, body);
  await changeIdentity();
}

function requireSame(password, again) {
  if (password !== again) throw new Error("the two passwords differ");
}

function createDialog() {
  const fields = [
    h("p", {}, "An account keeps your record and coins, lets you sign in elsewhere, and makes rated series possible."),
    nameField(/^Guest \d+$/.test(live.me.name) ? "" : live.me.name),
    passwordField("Password", "password", true),
    passwordField("Once more", "again", true),
    h("p", {}, h("strong", {}, NO_RESET)),
    keptNote(),
  ];
  const submit = ({ again, ...form }) => {
    requireSame(form.password, again);
    return become("account", form);
  };
  dialog("Create an account", fields, { action: "Create", submit });
}

function signInDialog() {
  const note = h("p.small", {}, "Your progress as a guest stays in this browser, and is back when you sign out.");
  const submit = (form) => become("account/sign-in", form);
  dialog("Sign in", [nameField(""), passwordField("Password", "password"), note], { action: "Sign in", submit });
}

function passwordDialog() {
  const fields = [
    passwordField("Present password", "password"),
    passwordField("New password", "new_password", true),
    passwordField("Once more", "again", true),
    h("p", {}, `This signs you out of every other browser. ${NO_RESET}`),
  ];
  const submit = async ({ again, ...form }) => {
    requireSame(form.new_password, again);
    await request("account/password", form);
    notify("your password is changed", "news");
  };
  dialog("Change your password", fields, { action: "Change", submit });
}

function deleteDialog() {
  const consequence =
    "You resign your unfinished series. Your name, ratings, coins, milestones and messages are deleted, except for " +
    "messages that were reported. Your games stay, without your name. This cannot be undone.";
  const submit = (form) => become("account/delete", form);
  const fields = [h("p", {}, consequence), passwordField("Password", "password")];
  dialog("Delete your account?", fields, { action: "Delete", look: ".danger", submit });
}

export function accountButtons(look = ".primary") {
  // No form is offered on a connection that would carry its password in the clear.
  if (!live.accounts)
    return h("p", {}, "This server has no HTTPS, so it has no accounts for other machines. You can play as a guest.");
  return h(
    "div.row",
    {},
    live.me.account
      ? [
          button("Sign out", () => become("account/sign-out")),
          button("Change password", passwordDialog),
          button("Delete account", deleteDialog),
        ]
      : [button("Create an account", createDialog, look), button("Sign in", signInDialog)],
  );
}
