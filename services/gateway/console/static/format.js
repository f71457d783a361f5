// Numbers and times in words. Times are seconds since 1970, and days and hours are UTC's.

export const DAY = 86400;
export const NONE = "–";

export const count = (number) => number.toLocaleString("en");
export const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
export const rate = (number) => (number < 100 ? number.toFixed(1) : count(Math.round(number)));
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

export function duration(seconds) {
  if (seconds == null) return NONE;
  const units = [[2 * DAY, DAY, "days"], [7200, 3600, "h"], [120, 60, "min"], [1, 1, "s"]];
  const [, size, unit] = units.find(([least]) => seconds >= least) ?? [0, 0.001, "ms"];
  const amount = seconds / size;
  return `${amount < 10 && size <= 1 ? +amount.toFixed(1) : Math.round(amount)} ${unit}`;
}

export const ago = (at, now) =>
  at == null ? NONE : now - at < 120 ? "just now" : `${duration(now - at)} ago`;

export const iso = (at) => new Date(1000 * at).toISOString();

const inUtc = (options) => {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options });
  return (at) => format.format(1000 * at);
};

export const day = inUtc({ day: "numeric", month: "short" });
export const moment = inUtc({ day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });
export const second = inUtc({ timeStyle: "medium" });
