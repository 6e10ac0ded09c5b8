// A model's scores, record by record: all that there is for data with no time or addresses.
import { exportAlerts } from "./api.js";
import { axis, bars, percent } from "./charts.js";
import { html, quiet, save, section, svg, table, terms } from "./dom.js";
import { count, endpoint, moment, period, plural } from "./format.js";
import { evidence } from "./model.js";

// Each has its heading, its cell, and perhaps its meaning.
const COLUMNS = {
  label: ["Label", (alert) => html("b", {}, alert.label)],
  attack_score: ["Attack score", (alert) => alert.attack_score.toFixed(3), "One minus the probability of Benign."],
  timestamp: ["Start", (alert) => alert.timestamp && moment(alert.timestamp)],
  src_ip: ["From", (alert) => endpoint(alert.src_ip, alert.src_port)],
  dst_ip: ["To", (alert) => endpoint(alert.dst_ip, alert.dst_port)],
  evidence: ["Evidence", (alert) => evidence(alert.evidence), "The features that count most towards the alert, each beside its value in typical benign traffic."],
  forecasted: ["Forecast?", (alert) => (alert.forecasted ? "yes" : "no"), "Whether the label was forecast before the record arrived. Such a label has no evidence, as the record played no part in it."],
  ungated_score: ["Before the gate", (alert) => alert.ungated_score?.toFixed(3), "How anomalous this record was forecast to be."],
  observed_label: ["Observed", (alert) => alert.observed_label, "What the record looked like once it had arrived."],
  forecast_label: ["Next label", (alert) => alert.forecast_label, "The commonest label of the latest forecast, once the record had arrived."],
  forecast_score: ["Next score", (alert) => alert.forecast_score?.toFixed(3), "The attack score of that forecast."],
  line: ["Record", (alert) => `${alert.file}:${alert.line}`],
};

export const alertCount = ({ labels }) => Object.entries(labels).reduce((sum, [label, rows]) => sum + (label === "Benign" ? 0 : rows), 0);

export function scoreView(scores, context) {
  const labels = Object.entries(scores.labels).map(([label, rows]) => [label, rows, count(rows)]);
  const host = (each) => [html("b", {}, each.host), count(each.alerts), each.first_seen && period(each.first_seen, each.last_seen)];
  const cards = [
    scores.forecaster && section("How this model works", html("p", {}, forecasting(scores.forecaster))),
    section("Score through the records", chart(scores), legend(scores.forecasts)),
    html(
      "div",
      { class: "columns" },
      section("Records by label", bars(labels, "labels")),
      scores.hosts.length > 0 && section("Hosts with the most alerts", table(["Host", "Alerts", "First and last"], scores.hosts.map(host))),
    ),
    scores.alerts.length > 0 && alertTable(scores, context),
  ];
  return html("div", { id: "scores" }, cards.filter(Boolean).map((each) => html("div", { class: "card" }, each)));
}

const forecasting = ({ look_back, horizon, gate }) =>
  `It reads the last ${look_back} records and forecasts the next ${horizon}, so a record gets its label before it arrives. ` +
  `The gate opens when less than ${Math.round(100 * gate)}% of a forecast is normal, and all its records are then alerts. ` +
  `The first ${look_back} records of a capture have no forecast, and are judged by their own features.`;

function legend(forecasts) {
  const entries = forecasts
    ? { mean: "Forecast before the gate", peak: "Its peak", alerts: "Alerts, after the gate", unforecast: "No forecast yet" }
    : { mean: "Mean attack score", peak: "Its peak", alerts: "Alerts, stronger where there are more" };
  return html("ul", { class: "legend" }, Object.entries(entries).map(([kind, words]) => html("li", { class: kind }, words)));
}

function chart({ timeline, forecasts }) {
  const total = timeline.reduce((sum, point) => sum + point.records, 0);
  let before = 0;
  const points = timeline.map((point) => ({ ...point, x: before / total, end: (before += point.records) / total }));
  const isDrawn = (point) => point && (point.forecasted || !forecasts);
  const mean = points.map((point, at) => (isDrawn(point) ? `${isDrawn(points[at - 1]) ? "L" : "M"}${point.x} ${1 - point.score}H${point.end}` : ""));
  const block = ({ x, end }, height) => `M${x} 1V${1 - height}H${end}V1Z`;
  const plot = (kind, label, ...children) => svg("svg", { class: kind, viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img", "aria-label": label }, ...children);
  const alerts = ({ x, end, alert, records, line }) =>
    svg("rect", { x, width: end - x, height: 1, opacity: alert && 0.2 + 0.8 * alert }, svg("title", {}, `From line ${count(line)}: ${count(Math.round(alert * records))} of ${count(records)}`));
  return html(
    "div",
    { id: "chart" },
    svg("svg", { class: "scale", "aria-hidden": true }, [0, 0.5, 1].map((score) => svg("text", { x: "100%", y: percent(1 - score) }, score))),
    plot(
      "plot",
      "The score, in the order of the records",
      svg("path", { class: "grid", d: "M0 0H1M0 .5H1M0 1H1" }),
      svg("path", { class: "unforecast", d: points.filter((point) => !isDrawn(point)).map((point) => block(point, 1)).join("") }),
      svg("path", { class: "peak", d: points.filter(isDrawn).map((point) => block(point, point.peak)).join("") }),
      svg("path", { class: "mean", d: mean.join("") }),
    ),
    plot("alerts", "Where the alerts are", points.map(alerts)),
    axis([[0, "record 1"], [0.5, count(Math.ceil(total / 2))], [1, count(total)]]),
  );
}

function alertTable(scores, { files, onError }) {
  const { alerts } = scores;
  const columns = Object.keys(COLUMNS).filter((name) => name in alerts[0]).map((name) => COLUMNS[name]);
  const isAll = alerts.length === alertCount(scores);

  async function download({ target }) {
    target.disabled = true;
    await exportAlerts(files).then((table) => save("alerts.csv", table), onError);
    target.disabled = false;
  }

  return section(
    isAll ? plural(alerts.length, "alert") : `${alerts.length} of ${plural(alertCount(scores), "alert")}`,
    html(
      "div",
      { class: "caption" },
      quiet(isAll ? "The highest-scoring first." : "The highest-scoring of each label and host."),
      html("button", { onclick: download }, "Download all"),
    ),
    table(columns.map(([heading]) => heading), alerts.map((alert) => columns.map(([, cell]) => cell(alert)))),
    terms(columns.filter((column) => column[2]).map(([heading, , meaning]) => [heading, meaning]), "listed"),
  );
}
