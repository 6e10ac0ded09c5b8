// One incident: its line in the list, and all that opens beneath it.
import { axis, bars, timeScale, timeline } from "./charts.js";
import { html, quiet, section, table, terms } from "./dom.js";
import { count, endpoint, moment, period, plural, size } from "./format.js";
import { evidence, lineage } from "./model.js";
import { verdictForm } from "./verdict.js";

const BUSIEST = 6;

export function incidentRow(incident, scale, context) {
  const [what, ...comparison] = incident.reason.split("; ");
  const mark = html("span", { class: "mark" });
  const summary = html(
    "summary",
    {},
    html(
      "span",
      { class: "tags" },
      html("span", { class: "severity" }, incident.severity),
      html("b", { class: "kind" }, incident.kind),
      mark,
      html("span", { class: "when" }, period(incident.first_seen, incident.last_seen)),
    ),
    html("span", { class: "reason" }, what, html("span", {}, `; ${comparison.join("; ")}.`)),
    timeline(incident, scale),
  );
  const row = html("details", { class: `incident ${incident.severity}` }, summary);
  const showVerdict = () => {
    mark.textContent = incident.verdict ? `Marked ${incident.verdict}` : "";
    row.classList.toggle("benign", incident.verdict === "Benign");
  };
  const onVerdict = () => (showVerdict(), context.onVerdict());
  row.addEventListener("toggle", () => row.append(opened(incident, context, onVerdict)), { once: true });
  showVerdict();
  return row;
}

function opened(incident, context, onVerdict) {
  const { measure, facts, peers, ports, sources, first_flows: flows } = incident.details;
  const scale = timeScale([incident]);
  const compared = [
    ["This incident", measure.value, measure.value_text],
    [measure.usual_basis, measure.usual, measure.usual_text],
  ];
  return html(
    "div",
    { class: "opened" },
    verdictForm(incident, context, onVerdict),
    html(
      "div",
      { class: "columns" },
      section(`Evidence: ${measure.name}`, bars(compared, "compared"), terms(Object.entries(facts), "facts")),
      section("Flows through time", timeline(incident, scale), axis(scale.ticks)),
      busiest(sources, "source"),
      busiest(peers, "peer"),
      busiest(ports, "port"),
    ),
    section(flows.length < incident.flows ? `The first ${flows.length} of ${plural(incident.flows, "flow")}` : "Flows", flowTable(flows)),
    section("Lineage", lineage(context.model), quiet(`Incident \`${incident.id}\`, with a score of ${incident.score} in 100.`)),
  );
}

function busiest({ distinct, busiest }, noun) {
  const rows = busiest.slice(0, BUSIEST).map(([name, flows]) => [String(name), flows, plural(flows, "flow")]);
  return distinct > 0 && section(`${plural(distinct, noun)}${distinct > BUSIEST ? ", the busiest first" : ""}`, bars(rows, "addresses"));
}

function flowTable(flows) {
  const known = (value, shown) => (value === null ? "" : shown(value));
  const explained = flows.some((flow) => flow.evidence);
  const header = ["Start", "From", "To", ...(explained ? ["The model's evidence"] : []), "Seconds", "Sent", "Received", "Answered", "Record"];
  const cells = (flow) => [
    moment(flow.time),
    endpoint(flow.src_ip, flow.src_port),
    `${endpoint(flow.dst_ip, flow.port)} ${flow.transport ?? ""}`,
    ...(explained ? [evidence(flow.evidence)] : []),
    known(flow.seconds, count),
    known(flow.bytes_sent, size),
    known(flow.bytes_received, size),
    known(flow.failed, (failed) => (failed ? "no" : "yes")),
    `${flow.file}:${flow.line}`,
  ];
  return table(header, flows.map(cells));
}
