const [text, find, open, file, threshold, lowest, download, status, notes, result] =
  ["text", "find", "open", "file", "threshold", "lowest", "download", "status", "notes", "result"]
    .map((id) => document.getElementById(id));

let record = null;
let latest = 0;

const passes = (score) => score >= threshold.valueAsNumber;
const kept = () => record.entities.filter((entity) => passes(entity.score));

function report(message, failed = false) {
  status.textContent = message;
  status.classList.toggle("failed", failed);
}

function show(answer) {
  record = answer?.record ?? null;
  result.innerHTML = answer?.html ?? ""; // escaped by the server
  text.classList.toggle("nerle-vertical", result.querySelector(".nerle-vertical") !== null);
  notes.textContent = answer?.notes.join(" ") ?? "";
  download.disabled = record === null;
  applyThreshold();
}

function applyThreshold() {
  lowest.value = threshold.valueAsNumber.toFixed(2);
  if (record === null) return;
  for (const element of result.querySelectorAll("[data-score]")) {
    element.classList.toggle("below", !passes(Number(element.dataset.score)));
  }
  const counts = new Map();
  for (const { label } of kept()) counts.set(label, (counts.get(label) ?? 0) + 1);
  const labels = [...counts].map(([label, count]) => `${count} ${label}`).join(", ");
  const shown = `Showing ${kept().length} of ${record.entities.length}${labels && ": "}${labels}.`;
  report(record.entities.length ? shown : "No entities found.");
}

async function ask(source) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" } };
  try {
    const response = await fetch("highlight", { ...request, body: JSON.stringify({ text: source }) });
    return await response.json();
  } catch {
    return { detail: "The service did not answer. Check that nerle serve is running." };
  }
}

async function tag(source) {
  const turn = ++latest;
  report("Tagging…");
  const answer = await ask(source);
  if (turn !== latest) return; // a later text has been sent meanwhile
  show(answer.record && answer);
  if (!answer.record) report(answer.detail, true);
}

async function tagFile(chosen) {
  let source;
  try {
    source = new TextDecoder("utf-8", { fatal: true }).decode(await chosen.arrayBuffer());
  } catch {
    return report(`${chosen.name} is not UTF-8 text. Save it as UTF-8, then open it again.`, true);
  }
  // A text area drops carriage returns, so the file's own text is sent and the offsets fit the file.
  text.value = source;
  await tag(source);
}

function save() {
  const line = `${JSON.stringify({ ...record, entities: kept() })}\n`;
  const href = URL.createObjectURL(new Blob([line], { type: "application/jsonl" }));
  Object.assign(document.createElement("a"), { href, download: "entities.jsonl" }).click();
  URL.revokeObjectURL(href);
}

const hasFiles = (event) => event.dataTransfer.types.includes("Files");

find.onclick = () => tag(text.value);
text.onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) find.click();
};
open.onclick = () => file.click();
file.onchange = () => {
  if (file.files.length) tagFile(file.files[0]);
  file.value = ""; // so that the same file can be opened again
};
threshold.oninput = applyThreshold;
download.onclick = save;
document.ondragover = (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  if (event.dataTransfer.files.length > 1) report("Drop one file at a time. For many, use nerle tag.", true);
  else tagFile(event.dataTransfer.files[0]);
};
applyThreshold();
