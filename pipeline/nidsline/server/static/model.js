// What a model is, where it comes from, and what it gives as evidence.
import { html, quiet, terms } from "./dom.js";
import { plural } from "./format.js";

export function lineage(model) {
  if (!model) return quiet("No model is in use, so hosts are judged by their behaviour alone. `nids serve MODEL` adds your network's baseline and the model's alerts.");
  const step = ({ stage, name, rows }) => html("li", {}, html("b", {}, stage), ` ${name}`, rows > 0 && `, ${plural(rows, "row")}`);
  const source = ([path, sha256]) => html("li", {}, `${path} `, html("code", { title: `SHA-256 ${sha256}` }, sha256.slice(0, 12)));
  const origin = model.lineage && [
    ["Trained from", html("ul", {}, Object.entries(model.lineage.sources).map(source))],
    ["Steps", html("ol", { class: "steps" }, model.lineage.steps.map(step))],
  ];
  return terms(
    [
      ["Model", `${model.model}, for ${model.format}${model.simulated ? ", trained on simulated data" : ""}`],
      ["Classes", model.classes.join(", ")],
      ...(origin ?? [["Lineage", "Its folder has no record of its training."]]),
    ],
    "listed",
  );
}

// From `name=value (usually 5); ...`.
export function evidence(text) {
  const feature = ([, name, value, usual]) => html("li", {}, `${name} `, html("b", {}, value || "empty"), html("span", {}, ` usually ${usual}`));
  return html("ul", { class: "evidence" }, [...(text ?? "").matchAll(/(.+?)=(.*?) \(usually (.*?)\)(?:; |$)/gs)].map(feature));
}
