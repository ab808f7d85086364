// The dialogs of an account.

import { h } from "../board/dom.js";
import { request } from "./api.js";
import { liveDialog } from "./live-dialog.js";
import { changeIdentity, live } from "./live.js";
import { nameField } from "./settings.js";
import { button, confirmedButton, count, dialog, field, keptNote, notify } from "./ui.js";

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

/** What becomes of the games whose time runs, if this browser plays as someone else. It is empty if there are none. */
function leavingWarning() {
  const warning = ({ kind, others, terms, against_person }) => {
    if (kind === "daily") return "Your Daily Challenge is not finished, and its time runs on.";
    if (others.length !== 1 || !(against_person || terms.clock)) return null;
    const stake = terms.stake ? `, with your stake of ${count(terms.stake, "coin")}` : "";
    return `Your series against ${others[0]} goes on without you, and you can lose it${stake}.`;
  };
  return live.me.games.map(warning).filter(Boolean).join(" ");
}

function signInDialog() {
  const note = "Your open challenges come with you. The rest of your progress as a guest is back when you sign out.";
  const content = () => [
    leavingWarning() && h("p.warning", { role: "alert" }, `${leavingWarning()} It is safer to finish first.`),
    nameField(""),
    passwordField("Password", "password"),
    h("p.small", {}, note),
  ];
  liveDialog("Sign in", content, { action: "Sign in", submit: (form) => become("account/sign-in", form) });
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
          confirmedButton("Sign out", leavingWarning(), () => become("account/sign-out")),
          button("Change password", passwordDialog),
          button("Delete account", deleteDialog),
        ]
      : [button("Create an account", createDialog, look), button("Sign in", signInDialog)],
  );
}
