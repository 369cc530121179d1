// Shows what worker.js reports. Users' text enters the page only as text nodes.
// This is no module, since a module would not even start from a file: address, to say so.
"use strict";

const MAX_WARNINGS = 20;

const element = (id) => document.getElementById(id);
const [source, translation, language] = ["source", "translation", "language"].map(element);

function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function showError(message) {
  element("loading").hidden = true;
  Object.assign(element("error"), { textContent: message, hidden: false });
  translation.ariaBusy = "false";
  showLines({ count: 0, changed: [] });
}

function showLanguages(codes) {
  const names = new Intl.DisplayNames("en", { type: "language" });
  for (const code of codes) {
    let name = code;
    try {
      name = names.of(code);
    } catch {
      // A corpus may use codes that are not BCP 47.
    }
    language.add(new Option(name, code));
  }
  element("languages").hidden = codes.length < 2;
}

function showLines({ count, changed }) {
  const lines = translation.children;
  for (let surplus = lines.length - count; surplus > 0; surplus--) translation.lastChild.remove();
  for (const [index, segments] of changed) {
    const nodes = segments.map(({ text, warning }) =>
      warning ? make("mark", { title: warning }, text) : text,
    );
    const line = make("div", { dir: "auto" }, ...nodes);
    if (index < lines.length) lines[index].replaceWith(line);
    else translation.append(line);
  }
  showWarnings([...translation.querySelectorAll("mark")]);
}

function showWarnings(marks) {
  const items = marks.slice(0, MAX_WARNINGS).map(({ textContent, title }) => {
    const opening = textContent.replace(/^(.{40}).+/su, "$1…");
    return make("li", {}, make("bdi", {}, make("mark", {}, opening)), ` ${title}`);
  });
  if (marks.length > MAX_WARNINGS) {
    items.push(make("li", {}, `${marks.length - MAX_WARNINGS} more are marked above.`));
  }
  element("warnings").replaceChildren(...items);
}

async function copy() {
  try {
    const lines = [...translation.children].map((line) => line.textContent);
    await navigator.clipboard.writeText(lines.join("\n"));
    element("copy").textContent = "Copied";
  } catch {
    // Only a secure page has the clipboard. The selection is ready for the browser's own command.
    getSelection().selectAllChildren(translation);
  }
}

function start() {
  const worker = new Worker("worker.js");
  let newest = 0;

  function request() {
    translation.ariaBusy = "true";
    translation.lang = language.value;
    element("copy").textContent = "Copy";
    worker.postMessage({ id: ++newest, text: source.value, language: language.value });
  }

  const handlers = {
    progress({ received, total }) {
      Object.assign(element("progress"), { max: total, value: received });
    },
    ready({ languages }) {
      element("loading").hidden = true;
      showLanguages(languages);
      source.oninput = language.onchange = request;
      request();
    },
    lines(message) {
      element("error").hidden = true;
      showLines(message);
      if (message.finished === newest) translation.ariaBusy = "false";
    },
    error: ({ message }) => showError(message),
  };
  worker.onmessage = ({ data }) => handlers[data.type](data);
  worker.onerror = ({ message }) =>
    showError(`The translator could not start: ${message ?? "worker.js did not load"}.`);
  element("loading").hidden = false;
  element("copy").onclick = copy;
}

if (location.protocol === "file:") {
  showError(
    "Browsers load a model only from a web server. To try this page, run " +
      "“python -m http.server --bind 127.0.0.1” in its folder, and open the address that it prints.",
  );
} else {
  start();
}
