import { html, row, svg } from "./dom.js";

const $ = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
let limit = Infinity;
let timeline = [];

async function ask(path, body) {
  const headers = $("token").value ? { Authorization: `Bearer ${$("token").value}` } : {};
  const response = await fetch(path, { method: body ? "POST" : "GET", body, headers });
  if (response.status === 401) $("access").hidden = false;
  const answer = await response.json();
  if (!response.ok) throw new Error(response.status === 401 ? "Enter the server's token." : answer.detail);
  return answer;
}

function status(text, failed = false) {
  $("status").textContent = text;
  $("status").className = failed ? "failed" : "";
}

async function describe() {
  const model = await ask("model");
  limit = model.upload_limit_mb;
  $("model").textContent = `${model.model}, for ${model.format}${model.simulated ? ", trained on simulated data" : ""}`;
  $("limit").textContent = `Text, JSON lines or Parquet, plain or compressed, up to ${limit} MB`;
  status("");
}

function draw() {
  if (!timeline.length) return $("chart").replaceChildren();
  const [left, top, plot, strip] = [64, 10, 180, 22];
  const step = ($("chart").clientWidth - left) / timeline.length;
  const x = (at) => left + at * step;
  const y = (score) => top + plot * (1 - score);
  const steps = (key) => timeline.map((point, at) => `${x(at)},${y(point[key])} ${x(at + 1)},${y(point[key])}`).join(" ");
  const text = (x, y, anchor, content) => svg("text", { x, y, "text-anchor": anchor }, content);
  const verdicts = y(0) + 14;
  $("chart").replaceChildren(
    svg("polygon", { class: "peak", points: `${left},${y(0)} ${steps("peak")} ${x(timeline.length)},${y(0)}` }),
    ...[0, 0.5, 1].flatMap((score) => [
      svg("line", { x1: left, x2: x(timeline.length), y1: y(score), y2: y(score) }),
      text(left - 8, y(score) + 4, "end", score),
    ]),
    svg("polyline", { class: "score", points: steps("score") }),
    text(left - 8, verdicts + 15, "end", "verdict"),
    ...timeline.map((point, at) =>
      svg(
        "rect",
        { class: "verdict", x: x(at), y: verdicts, width: step, height: strip, opacity: point.alert && 0.25 + 0.75 * point.alert },
        svg("title", {}, `From line ${count(point.line)}: ${Math.round(point.alert * point.records)} of ${point.records} are alerts`),
      ),
    ),
    text(left, verdicts + strip + 18, "start", `line ${count(timeline[0].line)}`),
    text(x(timeline.length), verdicts + strip + 18, "end", `line ${count(timeline.at(-1).line)}`),
  );
}

function show(result) {
  status(result.summary);
  $("result").hidden = false;
  $("warnings").replaceChildren(...result.warnings.map((warning) => html("li", {}, warning)));
  $("counts").replaceChildren(
    ...Object.entries(result.labels).map(([label, rows]) => html("li", {}, html("b", {}, count(rows)), label)),
  );
  $("legend").textContent = result.forecasts
    ? "The line is the forecast before the gate. Red marks the records that the gate called an attack."
    : "The line is the mean attack score, and the shade its peak. Red marks alerts, darker where there are more.";
  timeline = result.timeline;
  draw();
  const columns = Object.keys(result.alerts[0] ?? {});
  const cell = (name, value) => (name.endsWith("_score") && value !== null ? value.toFixed(4) : (value ?? ""));
  $("alerts-title").textContent = columns.length ? `${result.alerts.length} alerts, the highest-scoring of each label` : "No alerts";
  $("alerts").replaceChildren(
    row("th", columns.map((name) => name.replaceAll("_", " "))),
    ...result.alerts.map((alert) => row("td", columns.map((name) => cell(name, alert[name])))),
  );
}

async function score(file) {
  if (!file) return;
  $("result").hidden = true;
  if (file.size > limit * 2 ** 20) throw new Error(`${file.name} is over the upload limit of ${limit} MB.`);
  status(`Scoring ${file.name}…`);
  const form = new FormData();
  form.append("file", file);
  show(await ask("summary", form));
}

const reported = (promise) => promise.catch((error) => status(error.message, true));
$("file").addEventListener("change", () => reported(score($("file").files[0])).then(() => ($("file").value = "")));
$("token").addEventListener("change", () => reported(describe()));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  reported(score(event.dataTransfer.files[0]));
});
addEventListener("resize", draw);
reported(describe());
