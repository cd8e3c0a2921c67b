// Numbers and times for people.

export const count = (number: number) => Math.round(number).toLocaleString("en");
export const percent = (fraction: number) => `${Math.round(fraction * 100)}%`;
export const plural = (number: number, noun: string) =>
  `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** To three figures, unless it has more before the point. */
export const figure = (number: number) =>
  number >= 100 ? count(number) : String(Number(number.toPrecision(number < 1 ? 2 : 3)));

export function duration(total: number): string {
  const whole = Math.round(Math.max(total, 0));
  const pair = (large: number, unit: string, small: number, smallUnit: string) =>
    `${Math.floor(large)}${unit}${small >= 1 ? ` ${Math.floor(small)}${smallUnit}` : ""}`;
  if (total > 0 && total < 1) return `${figure(total)}s`;
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return pair(whole / 60, "m", whole % 60, "s");
  if (whole < 86400) return pair(whole / 3600, "h", (whole % 3600) / 60, "m");
  return pair(whole / 86400, "d", (whole % 86400) / 3600, "h");
}

/** An estimate, without the precision that it does not have. */
export function roughly(total: number): string {
  const step = total < 20 ? 1 : total < 100 ? 5 : total < 7200 ? 60 : 1800;
  return `~${duration(Math.round(total / step) * step)}`;
}

export function bytes(amount: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(amount, 1)) / 10), 5);
  return `${figure(amount / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

function prefixed(amount: number, unit: string): string {
  const power = amount >= 1e6 ? 2 : amount >= 1e3 ? 1 : 0;
  return `${figure(amount / 1000 ** power)} ${["", "k", "M"][power]}${unit}`;
}

export const watts = (amount: number) => prefixed(amount, "W");
export const joules = (amount: number) =>
  amount < 3600 ? prefixed(amount, "J") : prefixed(amount / 3600, "Wh");

export const clock = (time: number) => new Date(time * 1000).toTimeString().slice(0, 5);

/** With the date, unless that is the date of `now`. */
export function moment(time: number, now: number): string {
  const date = new Date(time * 1000);
  const today = date.toDateString() === new Date(now * 1000).toDateString();
  return `${today ? "" : date.toDateString().slice(4, 11)}${date.toTimeString().slice(0, 8)}`;
}

export const sizeRange = (size: { min_ranks: number; max_ranks: number }) =>
  size.min_ranks === size.max_ranks ? `${size.min_ranks}` : `${size.min_ranks}–${size.max_ranks}`;
