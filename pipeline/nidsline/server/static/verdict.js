// Marking an incident as benign or as an attack, which is `nids feedback`.
import { giveVerdict } from "./api.js";
import { html, prose } from "./dom.js";
import { plural } from "./format.js";

export function verdictForm(incident, { model, noFeedback }, onVerdict) {
  const outcome = html("output", { class: "quiet" }, prose(noFeedback ?? ""));
  const name = html("input", { required: true, maxlength: 200, placeholder: "The attack's name", "aria-label": "The attack's name" });

  async function mark(label) {
    try {
      const { verdict, file, rules } = await giveVerdict(incident.id, label);
      const effects = [
        verdict === "Benign" && " This behaviour will not be listed again.",
        model && ` Its rows are labelled ${verdict} at the next retraining.`,
      ];
      outcome.value = `Wrote ${plural(rules.length, "rule")} to ${file}, for you to commit.${effects.filter(Boolean).join("")}`;
      outcome.className = "quiet";
      incident.verdict = verdict;
      onVerdict();
    } catch (error) {
      outcome.value = error.message;
      outcome.className = "failed";
    }
  }

  return html(
    "form",
    { class: "verdict", onsubmit: (event) => (event.preventDefault(), mark(name.value.trim())) },
    html(
      "fieldset",
      { disabled: Boolean(noFeedback) },
      html("button", { type: "button", onclick: () => mark("Benign") }, "Mark as benign"),
      html("span", { class: "joined" }, name, html("button", {}, "Mark as attack")),
    ),
    outcome,
  );
}
