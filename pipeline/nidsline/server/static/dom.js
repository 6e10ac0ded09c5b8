// Children are added as nodes or text, never parsed as markup. Those that are false or missing are left out.
const present = (value) => value !== false && value !== null && value !== undefined;

export function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter(present));
  return node;
}

function made(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (present(value)) node.setAttribute(name, value);
  }
  return fill(node, ...children);
}

export const html = (tag, attributes, ...children) => made(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  made(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// With what stands in backticks as code.
export const prose = (text) => text.split(/`([^`]+)`/).map((piece, at) => (at % 2 ? html("code", {}, piece) : piece));

export const quiet = (text) => html("p", { class: "quiet" }, prose(text));

export function save(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  html("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

export const section = (title, ...children) => html("section", {}, html("h3", {}, title), ...children);

export const terms = (pairs, kind) =>
  html("dl", { class: kind }, pairs.map(([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, value))));

export function table(header, rows) {
  const row = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  const body = html("tbody", {}, rows.map((cells) => row("td", cells)));
  return html("div", { class: "scroll", tabindex: 0 }, html("table", {}, html("thead", {}, row("th", header)), body));
}
