// Numbers and times, for people. A time is shown as the server gives it: in UTC, or as the log wrote it.
export const count = (number) => number.toLocaleString("en");

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const instant = (iso) => Date.parse(`${iso.slice(0, 23)}Z`);

const formatter = (options) => new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options }).format;
export const day = formatter({ day: "numeric", month: "short" });
export const date = formatter({ day: "numeric", month: "short", year: "numeric" });
export const minute = formatter({ timeStyle: "short" });
export const second = formatter({ timeStyle: "medium" });

export const moment = (iso) => `${date(instant(iso))}, ${second(instant(iso))}`;

export function period(first, last) {
  const [start, end] = [instant(first), instant(last)];
  const clock = end - start < 600_000 ? second : minute;
  const until = date(start) === date(end) ? clock(end) : `${day(end)}, ${clock(end)}`;
  return `${date(start)}, ${clock(start)}${until === clock(start) ? "" : ` to ${until}`}${last.endsWith("Z") ? " UTC" : ""}`;
}

export function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return `${+(bytes / 1000 ** power).toFixed(1)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function endpoint(address, port) {
  if (port === null || port === undefined) return address;
  return address?.includes(":") ? `[${address}]:${port}` : `${address ?? ""}:${port}`;
}
