// Requests to the server. Each failure becomes an Error that names its cause.
const UNREACHABLE = "The server does not answer. Check that `nids serve` is still running, and try again.";
const BROKEN_OFF = "The server broke off its answer. Its terminal says why.";

export class Locked extends Error {}

let authorization = null;

export function useToken(token) {
  authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
}

function refusal({ status, responseText }) {
  if (status === 401) return new Locked(authorization ? "That token is wrong. Enter the one in the server's NIDSLINE_TOKEN." : "");
  const detail = responseText.startsWith('{"detail"') && JSON.parse(responseText).detail;
  return new Error(detail || `The server failed with status ${status}. Its terminal says why.`);
}

// Unlike fetch, XMLHttpRequest tells how much has been sent.
function send(path, body, prepare = () => {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(body ? "POST" : "GET", path);
    if (authorization) request.setRequestHeader("Authorization", authorization);
    if (typeof body === "string") request.setRequestHeader("Content-Type", "application/json");
    request.onload = () => (request.status === 200 ? resolve(request.responseText) : reject(refusal(request)));
    request.onerror = () => reject(new Error(UNREACHABLE));
    request.onabort = () => reject(new DOMException("Cancelled", "AbortError"));
    prepare(request);
    request.send(body);
  });
}

function formOf(files) {
  const form = new FormData();
  for (const { name, file } of files) form.append("file", file, name);
  return form;
}

export const describeServer = async () => JSON.parse(await send("server"));

export const giveVerdict = async (incident, label) => JSON.parse(await send("feedback", JSON.stringify({ incident, label })));

export const exportIncidents = (upload, incidents, to) => send("export", JSON.stringify({ upload, incidents, to }));

export const exportAlerts = (files) => send("score?alerts_only=true&explain=true", formOf(files));

export async function findIncidents(files, { signal, onSent, onRead }) {
  signal.throwIfAborted();
  const lines = await send("incidents?progress=true", formOf(files), (request) => {
    signal.addEventListener("abort", () => request.abort());
    request.upload.onprogress = ({ loaded, total }) => onSent(loaded / total);
    request.onprogress = () => {
      const latest = request.responseText.slice(-100).match(/\{"records": (\w+)\}\n$/);
      if (latest) onRead(JSON.parse(latest[1]));
    };
  });
  const { result, detail } = JSON.parse(lines.trimEnd().split("\n").at(-1));
  if (!result) throw new Error(detail ?? BROKEN_OFF);
  return result;
}
