import { html, row } from "./dom.js";

const api = await (await fetch("openapi.json")).json();
const main = document.querySelector("main");
main.append(html("p", {}, api.info.description));
for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, operation] of Object.entries(methods)) {
    const token = operation.security ? '-H "Authorization: Bearer TOKEN" ' : "";
    const upload = operation.requestBody ? "-F file=@traffic.csv " : "";
    const parameters = (operation.parameters ?? []).map((p) => row("td", [p.name, p.schema.default, p.description]));
    main.append(
      html("h2", {}, `${method.toUpperCase()} ${path}`),
      html("p", {}, `${operation.summary}. ${operation.description ?? ""}`),
      html("pre", { class: "scroll" }, `curl ${token}${upload}${location.origin}${path}`),
      parameters.length ? html("table", {}, row("th", ["parameter", "default", ""]), ...parameters) : "",
    );
  }
}
