// The page's states: waiting for files, working on them, and showing what they gave.
import { Locked, describeServer, findIncidents, useToken } from "./api.js";
import { fill, prose } from "./dom.js";
import { check, chosen, dropped } from "./files.js";
import { plural } from "./format.js";
import { onKey } from "./hosts.js";
import { lineage } from "./model.js";
import { resultView } from "./result.js";

const $ = (id) => document.getElementById(id);
let upload = new AbortController();
let afterUnlocking = connect;

function show(state) {
  for (const id of ["start", "working", "result"]) $(id).hidden = id !== state;
  $("again").hidden = state === "start";
}

function showModel(model) {
  $("model").hidden = false;
  $("model").textContent = model ? `${model.model}${model.simulated ? " (simulated)" : ""}` : "No model";
  fill($("about"), lineage(model));
}

function showError(error) {
  fill($("error"), prose(error.message));
  if (error instanceof Locked) {
    $("access").hidden = false;
    $("token").select();
  }
  scrollTo(0, 0);
}

function showProgress(phase, share) {
  $("phase").textContent = phase;
  if (share === undefined) $("bar").removeAttribute("value");
  else $("bar").value = share;
}

function reading(records) {
  if (records === null) return "Waiting for its turn";
  return records ? `${plural(records, "record")} read` : "Reading";
}

async function connect() {
  const server = await describeServer();
  const formats = server.model?.format ?? "Zeek, Suricata, NetFlow, pcap and more";
  $("limit").textContent = `${formats}. Plain or compressed, up to ${server.upload_limit_mb} MB.`;
  $("access").hidden = true;
  showModel(server.model);
  return server;
}

// The last drop wins: it aborts the one before, which the server then stops working on.
async function open(coming) {
  upload.abort();
  const { signal } = (upload = new AbortController());
  $("error").textContent = "";
  try {
    const files = await coming;
    signal.throwIfAborted();
    $("names").textContent = files.length > 3 ? plural(files.length, "file") : files.map(({ name }) => name).join(", ");
    showProgress("Sending", 0);
    show("working");
    const server = await connect();
    await check(files, server.upload_limit_mb);
    const began = Date.now();
    const result = await findIncidents(files, {
      signal,
      onSent: (share) => showProgress(`Sending: ${Math.round(100 * share)}%`, share),
      onRead: (records) => showProgress(`${reading(records)}, ${Math.round((Date.now() - began) / 1000)} s`),
    });
    showModel(result.model);
    fill($("result"), resultView(result, { files, noFeedback: server.no_feedback, onError: showError }));
    show("result");
    $("result").firstChild.focus();
  } catch (error) {
    if (signal.aborted) return;
    if (error instanceof Locked) afterUnlocking = () => open(coming);
    show("start");
    showError(error);
  }
}

$("choose").onclick = $("again").onclick = () => $("file").click();
$("file").onchange = () => {
  open(chosen($("file").files));
  $("file").value = "";
};
$("cancel").onclick = () => {
  upload.abort();
  show("start");
  $("status").textContent = "Cancelled.";
  $("choose").focus();
};
$("access").onsubmit = (event) => {
  event.preventDefault();
  useToken($("token").value);
  $("error").textContent = "";
  afterUnlocking().catch(showError);
};
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  if (event.dataTransfer.types.includes("Files")) open(dropped(event.dataTransfer));
});
addEventListener("keydown", onKey);
connect().catch(showError);
