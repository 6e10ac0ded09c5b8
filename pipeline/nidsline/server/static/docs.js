// The API's page, made from its OpenAPI description.
import { fill, html, prose, table } from "./dom.js";

const api = await (await fetch("openapi.json")).json();

function endpoint(path, method, operation) {
  const content = operation.requestBody?.content ?? {};
  const schema = api.components.schemas[content["application/json"]?.schema.$ref.split("/").at(-1)];
  const fields = Object.entries(schema?.properties ?? {});
  const body = JSON.stringify(Object.fromEntries(fields.map(([name, field]) => [name, field.examples?.[0]])));
  const command = [
    "curl",
    operation.security && '-H "Authorization: Bearer TOKEN"',
    schema ? `--json '${body}'` : operation.requestBody && "-F file=@conn.log",
    new URL(`.${path}`, location.href),
  ];
  const options = [...fields, ...(operation.parameters ?? []).map((each) => [each.name, each.schema])];
  const { 200: success, ...errors } = operation.responses;
  const example = Object.values(success.content)[0].example;
  return html(
    "section",
    { class: "card" },
    html("h2", {}, html("span", { class: "method" }, method.toUpperCase()), ` ${path}`),
    html("p", {}, prose(`${operation.summary}. ${operation.description ?? ""}`)),
    html("pre", {}, command.filter(Boolean).join(" ")),
    options.length > 0 &&
      table(["Option", "Default", "Meaning"], options.map(([name, each]) => [name, String(each.default ?? ""), html("span", {}, prose(each.description))])),
    html("h3", {}, "Answer, abridged"),
    html("pre", {}, typeof example === "string" ? example : JSON.stringify(example, null, 2)),
    Object.keys(errors).length > 0 &&
      table(["Error", "Cause"], Object.entries(errors).map(([status, error]) => [status, error.description])),
  );
}

fill(
  document.querySelector("main"),
  html("h1", {}, "API"),
  html(
    "p",
    { class: "lead" },
    `${api.info.description} An upload's options go in the URL or in the form. An error's answer is {"detail": "its cause"}.`,
  ),
  Object.entries(api.paths).flatMap(([path, methods]) => Object.entries(methods).map((each) => endpoint(path, ...each))),
);
