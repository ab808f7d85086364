// Coins and milestones in words, in the ledger and at the end of a game.

import { h } from "../board/dom.js";
import { count } from "./ui.js";

const REASONS = {
  daily: "Daily Challenge",
  series: "Series played",
  win: "Series won",
  stake: "Stake set aside",
  winnings: "Both stakes won",
  refund: "Stake returned",
};

export const signed = (amount) => `${amount < 0 ? "−" : "+"}${Math.abs(amount)}`;

export function reasonWords({ amount, reason, milestone }) {
  const words = milestone ? `Milestone: ${milestone}` : REASONS[reason];
  return amount ? words : `${words}, past the day's limit`;
}

/** Such as "You gain 45 coins, with 1 milestone." */
export function rewardsSentence(rewards) {
  const total = rewards.reduce((sum, { amount }) => sum + amount, 0);
  const milestones = rewards.filter(({ milestone }) => milestone).length;
  const coins = total ? `${total < 0 ? "lose" : "gain"} ${count(Math.abs(total), "coin")}` : "gain no coins";
  return `You ${coins}${milestones ? `, with ${count(milestones, "milestone")}` : ""}.`;
}

export function rewardsCard(rewards) {
  const line = (each) => h("div.standing", {}, h("span", {}, reasonWords(each)), h("strong", {}, signed(each.amount)));
  const none = h("p", {}, "No game was played out, so this series earns none.");
  return h("section.card.about.rewards", {}, h("h2", {}, "Your coins"), rewards.length ? rewards.map(line) : none);
}
