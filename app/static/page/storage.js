// What the browser keeps between visits.

const PREFIX = "peaktower-1:";

export const stored = {
  get: (key, absent) => JSON.parse(localStorage.getItem(PREFIX + key)) ?? absent,
  set: (key, value) => localStorage.setItem(PREFIX + key, JSON.stringify(value)),
};
