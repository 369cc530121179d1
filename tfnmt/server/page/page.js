// A client of the server's own API. What comes from a user or a model is only ever set as text.

const ALTERNATIVES = 3;
const $ = (id) => document.getElementById(id);

let settings;
let timer;
let typing = new AbortController();
let uploading = new AbortController();
let known = new Map(); // each line's result, so that only changed lines are sent again

async function ask(path, options) {
  const response = await fetch(path, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
  });
  const content = await response.json();
  if (!response.ok) throw new Error(`Not translated: ${content.error}.`);
  return content;
}

function showError(error) {
  if (error?.name === "AbortError") return;
  $("error").textContent = error?.message ?? "";
  $("error").hidden = !error;
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className, dir: "auto" });
  made.append(...children);
  return made;
}

function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
}

function commonFields() {
  const { source, target } = settings.pairs[$("pair").selectedIndex];
  return { source: source.code, target: target.code, api_key: $("key").value };
}

function checkNote({ source, translatedText, flags }) {
  const reasons = flags.map((flag) => settings.flags[flag]).join("; ");
  return element(
    "li",
    "",
    element("div", "source", source),
    element("div", "", translatedText),
    element("div", "reasons", `⚠ ${reasons[0].toUpperCase()}${reasons.slice(1)}`),
  );
}

function alternativesNote({ source, alternatives }) {
  const rows = alternatives.map((text) => element("div", "", text));
  return element("li", "", element("div", "source", source), ...rows);
}

function showResults(lines) {
  const paragraph = ({ translatedText: text, flags }) =>
    element("div", "", flags.length ? element("mark", "", text) : text);
  fill($("translation"), lines.map((line) => paragraph(known.get(line))));
  const results = [...known.values()];
  fill($("checks"), results.filter((r) => r.flags.length).map(checkNote));
  fill($("alternatives"), results.filter((r) => r.alternatives.length).map(alternativesNote));
  for (const list of [$("checks"), $("alternatives")]) {
    list.parentElement.hidden = !list.childElementCount;
  }
}

async function translateText() {
  const { signal } = typing;
  const lines = $("source").value ? $("source").value.split("\n") : [];
  const q = [...new Set(lines)].filter((line) => !known.has(line));
  try {
    if (q.length) {
      const body = JSON.stringify({ q, alternatives: ALTERNATIVES, ...commonFields() });
      const headers = { "Content-Type": "application/json" };
      const found = await ask("translate", { method: "POST", headers, body, signal });
      if (signal.aborted) return;
      q.forEach((source, n) => {
        const [translatedText, alternatives, flags] =
          [found.translatedText[n], found.alternatives[n], found.flags[n]];
        known.set(source, { source, translatedText, alternatives, flags });
      });
    }
    known = new Map(lines.map((line) => [line, known.get(line)]));
    showResults(lines);
    showError(null);
  } catch (error) {
    if (signal.aborted) return;
    known.clear();
    showResults([]); // An older text's translation must not pass for this one's.
    showError(error);
  }
  $("translation").ariaBusy = "false";
}

function schedule() {
  typing.abort();
  typing = new AbortController();
  $("translation").ariaBusy = "true";
  clearTimeout(timer);
  timer = setTimeout(translateText, settings.frontendTimeout);
}

function summary({ filled, failed, flagged, review }) {
  const notes = [`Filled in: ${filled}.`];
  if (failed) notes.push(`Left as they were, since a field or a tag did not survive: ${failed}.`);
  notes.push(`Flagged: ${flagged}${flagged > review.length ? `, of which ${review.length} are shown` : ""}.`);
  return notes.join(" ");
}

async function translateFile(file) {
  uploading.abort();
  uploading = new AbortController();
  const { signal } = uploading;
  const body = new FormData();
  for (const field of Object.entries({ ...commonFields(), file })) body.append(...field);
  showError(null);
  $("document").hidden = false;
  $("download").hidden = true;
  $("summary").textContent = `Translating ${file.name}…`;
  $("flagged").replaceChildren();
  try {
    const found = await ask("translate_file", { method: "POST", body, signal });
    // Relative, since a proxy may serve this page under another address.
    const [token, name] = found.translatedFileUrl.split("/").slice(-2);
    $("download").href = `download_file/${token}/${name}`;
    $("download").textContent = `Download ${decodeURIComponent(name)}`;
    $("download").hidden = false;
    $("summary").textContent = summary(found);
    fill($("flagged"), found.review.map(checkNote));
  } catch (error) {
    if (signal.aborted) return;
    $("document").hidden = true;
    showError(error);
  }
}

function takeDrops() {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dropping");
    const { files } = event.dataTransfer;
    if (files.length === 1) translateFile(files[0]);
    else showError(new Error("Drop one file at a time."));
  });
}

function startAnew() {
  const { source, target } = commonFields();
  $("source").lang = source === "auto" ? "" : source;
  $("translation").lang = target === "auto" ? "" : target;
  known.clear();
  schedule();
}

async function start() {
  settings = await ask("frontend/settings");
  const label = ({ source, target }) =>
    source.code === "auto" ? `Into ${target.name}` : `${source.name} → ${target.name}`;
  fill($("pair"), settings.pairs.map((pair) => new Option(label(pair))));
  $("languages").hidden = settings.pairs[0].target.code === "auto";
  $("login").hidden = !settings.keyRequired;
  $("file").accept = settings.supportedFilesFormat.join();
  $("source").oninput = $("key").oninput = schedule;
  $("pair").onchange = startAnew;
  $("choose").onclick = () => $("file").click();
  $("file").onchange = () => {
    if ($("file").files.length) translateFile($("file").files[0]);
    $("file").value = ""; // so that the same file can be chosen again
  };
  // Browsers offer the clipboard only to localhost and HTTPS.
  $("copy").hidden = !navigator.clipboard;
  $("copy").onclick = () => {
    const lines = [...$("translation").children].map((line) => line.textContent);
    navigator.clipboard.writeText(lines.join("\n")).catch(showError);
  };
  takeDrops();
  startAnew();
}

start().catch(showError);
