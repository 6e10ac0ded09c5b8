// What an upload gave: a headline, its files and warnings, and its incidents or scores.
import { html, quiet } from "./dom.js";
import { plural } from "./format.js";
import { hostList } from "./hosts.js";
import { alertCount, scoreView } from "./scores.js";

const NAMED_FILES = 4;
const LONG_WARNING = 240; // characters
const NO_HOSTS = "These records have no time or no addresses, so they show no hosts or incidents. Here are the model's scores for them.";

export function resultView(result, context) {
  const title = html("h1", { tabindex: -1 }, headline(result));
  const onVerdict = () => (title.textContent = headline(result));
  const { incidents, scores } = result;
  const views = {};
  if (incidents) {
    const nothing = html("p", { class: "card nothing" }, "No host scanned, called home, flooded, guessed passwords or uploaded a great deal.");
    views.Incidents = incidents.length ? hostList(result, { ...context, model: result.model, onVerdict }) : nothing;
  }
  if (scores) views["The model's scores"] = scoreView(scores, context);
  return [
    title,
    html("p", { id: "summary", class: "quiet" }, result.summary),
    fileList(Object.entries(result.files)),
    ...result.warnings.map(warning),
    !incidents && quiet(NO_HOSTS),
    incidents && scores && tabs(views),
    ...Object.values(views),
  ];
}

function headline({ incidents, scores, records }) {
  if (!incidents) return `${plural(alertCount(scores), "alert")} in ${plural(records, "record")}`;
  const serious = incidents.filter((each) => each.severity !== "low" && each.verdict !== "Benign");
  const hosts = new Set(serious.map((each) => each.host)).size;
  if (hosts) return `${plural(hosts, "host")} need${hosts === 1 ? "s" : ""} attention`;
  return incidents.length ? "Nothing serious" : "No incidents";
}

function fileList(files) {
  const item = ([name, records]) => html("li", { class: "chip" }, html("b", {}, name), ` ${plural(records, "record")}`);
  const list = html("ul", { class: "files" }, files.map(item));
  return files.length > NAMED_FILES ? html("details", { class: "quiet" }, html("summary", {}, plural(files.length, "file")), list) : list;
}

function warning(text) {
  const [, title, rest] = text.match(/^(.*?): (.*)$/s) ?? [];
  if (text.length < LONG_WARNING || !title) return html("p", { class: "notice warning" }, text);
  return html("details", { class: "notice warning" }, html("summary", {}, `${title}: ${rest.slice(0, 40)}…`), quiet(rest));
}

function tabs(views) {
  const show = (shown) => Object.values(views).forEach((view) => (view.hidden = view !== shown));
  const tab = ([name, view], at) => html("label", {}, html("input", { type: "radio", name: "view", checked: at === 0, onchange: () => show(view) }), name);
  show(views.Incidents);
  return html("div", { class: "tabs", role: "radiogroup", "aria-label": "View" }, Object.entries(views).map(tab));
}
