// Charts in SVG. Positions are percentages, so they follow the page's width without being redrawn.
import { html, svg } from "./dom.js";
import { day, instant, minute, plural, second } from "./format.js";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const STEPS = [1000, 5000, 15_000, MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY];
const MOST_TICKS = 6;
const BARS = 90;

export const percent = (share) => `${100 * share}%`;

// The time that some incidents cover, with round times to mark it by.
export function timeScale(incidents) {
  const start = incidents.reduce((least, { details }) => Math.min(least, instant(details.timeline[0][0])), Infinity);
  const end = incidents.reduce(
    (most, { details }) => Math.max(most, instant(details.timeline.at(-1)[0]) + 1000 * details.step_seconds),
    start + 5000,
  );
  const least = (end - start) / MOST_TICKS;
  const step = STEPS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
  const label = (time) => (time % DAY === 0 ? day : step < MINUTE ? second : minute)(time);
  const place = (time) => (time - start) / (end - start);
  const ticks = [];
  for (let time = Math.ceil(start / step) * step; time < end; time += step) ticks.push([place(time), label(time)]);
  return { place, ticks, span: end - start };
}

export function axis(ticks) {
  const anchor = (at) => (at < 0.07 ? "start" : at > 0.93 ? "end" : "middle");
  const labels = ticks.map(([at, label]) => svg("text", { x: percent(at), y: 13, "text-anchor": anchor(at) }, label));
  return svg("svg", { class: "axis", "aria-hidden": true }, labels);
}

// An incident's flows through time. A bar is a whole number of steps wide, or steady traffic would look uneven.
export function timeline({ details, flows }, scale) {
  const step = 1000 * details.step_seconds;
  const width = Math.ceil(scale.span / BARS / step) * step;
  const [first, bars] = [instant(details.timeline[0][0]), new Map()];
  for (const [time, number] of details.timeline) {
    const start = first + Math.floor((instant(time) - first) / width) * width;
    bars.set(start, (bars.get(start) ?? 0) + number);
  }
  const most = Math.max(...bars.values());
  const bar = ([start, number]) => {
    const height = Math.max(number / most, 0.08);
    const [x, y] = [Math.min(scale.place(start), 0.992), 1 - height].map(percent);
    const title = svg("title", {}, `${plural(number, "flow")} from ${day(start)}, ${second(start)}`);
    return svg("rect", { x, y, width: percent((0.75 * width) / scale.span), height: percent(height), rx: 1 }, title);
  };
  return svg(
    "svg",
    { class: "timeline", role: "img", "aria-label": `${plural(flows, "flow")} through time` },
    scale.ticks.map(([at]) => svg("line", { x1: percent(at), x2: percent(at), y2: "100%" })),
    [...bars].map(bar),
  );
}

// Rows of [name, value, the value in words].
export function bars(rows, kind) {
  const most = Math.max(...rows.map(([, value]) => value));
  const row = ([name, value, text]) => {
    const bar = svg("rect", { width: percent(Math.max(value / most, 0.008)), height: "100%", rx: 3 });
    return html("li", {}, html("span", {}, name), svg("svg", { "aria-hidden": true }, bar), html("b", {}, text));
  };
  return html("ul", { class: `bars ${kind}` }, rows.map(row));
}
