// Translates the page's newest text, a sentence at a time, and reports the lines that changed.
// This is no module, since LiteRT.js starts its WebAssembly with importScripts.
"use strict";

const MAX_CHARACTERS = 1_000_000;
const PAUSE_EVERY_MS = 50;

let translator;
let waiting = null; // the newest request that has not begun
let working = false;
const shown = []; // for each line on the page, what it is the whole translation of

async function load() {
  if (typeof WebAssembly !== "object") throw new Error("this browser has WebAssembly turned off");
  const { loadModel } = await import("./model.js");
  const { Translator } = await import("./translator.js");
  const { settings, run } = await loadModel((received, total) =>
    postMessage({ type: "progress", received, total }),
  );
  translator = new Translator(settings, run);
  postMessage({ type: "ready", languages: settings.languages });
}

async function translate({ id, text, language }) {
  if (text.length > MAX_CHARACTERS) {
    throw new Error(`it is longer than ${MAX_CHARACTERS.toLocaleString("en")} characters`);
  }
  const lines = text.split("\n");
  const changed = new Map();
  let paused = performance.now();
  let reported = paused;

  function report(finished) {
    postMessage({ type: "lines", count: lines.length, changed: [...changed], finished });
    changed.clear();
    shown.length = Math.min(shown.length, lines.length);
    reported = performance.now();
  }

  for (const [index, line] of lines.entries()) {
    const key = `${language} ${line}`;
    if (shown[index] === key) continue;
    shown[index] = null;
    const segments = [];
    changed.set(index, segments);
    for await (const segment of translator.translate(line, language)) {
      segments.push(segment);
      changed.set(index, segments);
      if (performance.now() - paused < PAUSE_EVERY_MS) continue;
      await new Promise((resume) => setTimeout(resume)); // lets a newer request in
      paused = performance.now();
      // The page lays out a whole line anew, so a long one is reported less often.
      if (waiting || paused - reported > segments.length) report();
      if (waiting) return;
    }
    shown[index] = key;
  }
  report(id);
}

onmessage = async ({ data }) => {
  waiting = data;
  if (working) return;
  working = true;
  while (waiting) {
    const request = waiting;
    waiting = null;
    await translate(request).catch((error) => {
      shown.length = 0;
      fail("The text could not be translated", error);
    });
  }
  working = false;
};

function fail(what, error) {
  postMessage({ type: "error", message: `${what}: ${error?.message ?? error}.` });
}

load().catch((error) => fail("The model could not be loaded", error));
