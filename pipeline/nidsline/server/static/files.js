// What was dropped or chosen, as a list of { name, file }.
import { count, size } from "./format.js";

const MOST_FILES = 1000;

export const chosen = (files) => [...files].map((file) => ({ name: file.name, file }));

// Call it within the drop event, after which the browser empties the transfer.
export async function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.length) return chosen(transfer.files);
  const files = [];
  for (const entry of entries) await collect(entry, files);
  if (!files.length) throw new Error(`The folder ${entries[0].name} has no files.`);
  return files.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

async function collect(entry, files) {
  if (files.length > MOST_FILES) return;
  if (entry.isFile) return files.push({ name: entry.fullPath.slice(1), file: await new Promise(entry.file.bind(entry)) });
  const reader = entry.createReader();
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length; ) {
    for (const child of batch) if (!child.name.startsWith(".")) await collect(child, files);
  }
}

// A browser reports a refusal in mid-upload as a lost connection, so the causes are looked for first.
export async function check(files, limitMb) {
  const bytes = files.reduce((sum, { file }) => sum + file.size, 0);
  if (files.length > MOST_FILES) throw new Error(`There are over ${count(MOST_FILES)} files. Drop them in parts.`);
  if (bytes > limitMb * 2 ** 20) {
    throw new Error(`That is ${size(bytes)}, and the upload limit is ${limitMb} MB. Compress it, or use \`nids incidents\`.`);
  }
  for (const { name, file } of files) {
    await file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Error(`${name} cannot be read. If it is a folder, drop it on the page, or choose the files in it.`);
    });
  }
}
