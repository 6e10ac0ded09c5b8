// The incidents by host, with the controls that filter, sort and download them.
import { exportIncidents } from "./api.js";
import { axis, timeScale } from "./charts.js";
import { fill, html, quiet, save } from "./dom.js";
import { count, instant, plural } from "./format.js";
import { incidentRow } from "./incident.js";

const SEVERITIES = ["high", "medium", "low"];
const HOSTS_AT_ONCE = 30;
const INCIDENTS_AT_FIRST = 3; // of each host, so that a noisy one does not push the others out of sight
const ORDERS = {
  "Most serious first": (incident) => -incident.score,
  "Latest first": (incident) => -instant(incident.last_seen),
  "Earliest first": (incident) => instant(incident.first_seen),
  "Most flows first": (incident) => -incident.flows,
};
const DOWNLOADS = { csv: ["CSV", "csv"], jsonl: ["JSON lines", "jsonl"], ecs: ["Elastic Common Schema", "ecs.jsonl"] };

export function hostList({ incidents, upload }, context) {
  const [scale, rows, list] = [timeScale(incidents), new Map(), html("div", { id: "hosts" })];
  const select = (name, label, options) => html("select", { name, "aria-label": label }, options);
  const toggle = (severity) => {
    const number = incidents.filter((each) => each.severity === severity).length;
    const box = html("input", { type: "checkbox", name: severity, checked: true });
    return html("label", { class: `toggle ${severity}` }, box, severity, html("b", {}, count(number)));
  };
  const kinds = [...new Set(incidents.map((each) => each.kind))].sort();
  const menu = html(
    "div",
    { id: "downloads", class: "card", popover: "auto" },
    quiet("Download the incidents that pass the filters, as"),
    Object.entries(DOWNLOADS).map(([to, [title]]) => html("button", { type: "button", onclick: () => download(to) }, title)),
  );
  const controls = html(
    "form",
    { class: "controls", oninput: () => draw(HOSTS_AT_ONCE), onsubmit: (event) => event.preventDefault() },
    html("div", { class: "toggles" }, SEVERITIES.map(toggle)),
    html("input", { type: "search", name: "words", placeholder: "Filter by address, port or word", "aria-label": "Filter" }),
    select("kind", "Kind", [new Option("All kinds", ""), ...kinds.map((kind) => new Option(kind, kind))]),
    select("order", "Order", Object.keys(ORDERS).map((order) => new Option(order))),
    html("button", { type: "button", popovertarget: "downloads" }, "Download"),
    menu,
  );

  function wanted() {
    const { words, kind, order, ...severities } = Object.fromEntries(new FormData(controls));
    const passes = (each) => each.severity in severities && [each.kind, ""].includes(kind) && mentions(each, words);
    return incidents.filter(passes).sort((a, b) => ORDERS[order](a) - ORDERS[order](b));
  }

  // A row is made once, so that it stays open while the filters change.
  const row = (each) => rows.get(each) ?? rows.set(each, incidentRow(each, scale, context)).get(each);

  function card([host, own]) {
    const rest = own.slice(INCIDENTS_AT_FIRST);
    const unfold = ({ target }) => {
      target.replaceWith(...rest.map(row));
      row(rest[0]).firstChild.focus();
    };
    const more = rest.length > 0 && html("button", { class: "rest", onclick: unfold }, `Show ${count(rest.length)} more of this host`);
    const worst = SEVERITIES.find((severity) => own.some((each) => each.severity === severity));
    const name = html("div", { class: "name" }, html("h2", {}, host), quiet(plural(own.length, "incident")));
    return html("article", { class: `host card ${worst}` }, name, html("div", {}, own.slice(0, INCIDENTS_AT_FIRST).map(row), more));
  }

  function draw(most) {
    const hosts = [...Map.groupBy(wanted(), (each) => each.host)];
    const more = () => {
      draw(most + HOSTS_AT_ONCE);
      list.children[most].querySelector("summary").focus();
    };
    fill(
      list,
      hosts.slice(0, most).map(card),
      hosts.length > most && html("button", { class: "more", onclick: more }, `Show more of the other ${plural(hosts.length - most, "host")}`),
      !hosts.length && html("p", { class: "card nothing" }, "No incident passes these filters."),
    );
  }

  async function download(to) {
    menu.hidePopover();
    try {
      save(`incidents.${DOWNLOADS[to][1]}`, await exportIncidents(upload, wanted().map((each) => each.id), to));
    } catch (error) {
      context.onError(error);
    }
  }

  draw(HOSTS_AT_ONCE);
  const keys = html("p", { class: "quiet keys" }, "Keys: j and k move, Enter opens, / filters.");
  return html("div", {}, controls, html("div", { class: "ruler" }, keys, axis(scale.ticks)), list);
}

// A number must be a whole port, or else 22 would be found in many a count and address.
function mentions({ id, host, kind, reason, verdict, peers, ports }, words) {
  const text = [id, host, kind, reason, verdict, ...peers].join(" ").toLowerCase();
  const isFound = (word) => (/^\d+$/.test(word) ? ports.includes(+word) || host.startsWith(word) : text.includes(word));
  return words.toLowerCase().split(/\s+/).every(isFound);
}

export function onKey(event) {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const lines = [...document.querySelectorAll(".incident > summary, .rest, .more")];
  const at = lines.findIndex((line) => (line.closest(".incident") ?? line).contains(event.target));
  const next = { j: lines[at + 1], k: lines[at - 1], "/": document.querySelector("[type=search]") }[event.key];
  if (!next) return;
  event.preventDefault();
  next.focus();
}
