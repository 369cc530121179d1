// Downloads LiteRT.js and the model, and runs the model's `text` signature.

import { Tensor, loadAndCompile, loadLiteRt, supportsFeature } from "./litert/core.js";

/** `run(text)` resolves to the signature's `translation` and `status`. */
export async function loadModel(onProgress) {
  const settings = await (await get("settings.json")).json();
  const build = (await supportsFeature("relaxedSimd")) ? "wasm" : "wasm_compat";
  const runtime = `litert/litert_${build}_internal`;
  const names = [`${runtime}.wasm`, "model.tflite"];

  // A server that compresses gives no true Content-Length, so the export notes the sizes.
  const total = names.reduce((sum, name) => sum + settings.sizes[name], 0);
  let received = 0;
  const count = (bytes) => onProgress((received += bytes), total);
  const [wasmBinary, content] = await Promise.all(
    names.map((name) => download(name, settings.sizes[name], count)),
  );

  self.Module = { wasmBinary }; // Emscripten's settings
  await loadLiteRt(`${runtime}.js`);
  const signature = (await loadAndCompile(content, { accelerator: "wasm" })).signatures.text;
  const [size] = signature.getInputDetails()[0].shape;

  async function run(text) {
    // A text that does not fit fills the buffer, which the status reports.
    const bytes = new Uint8Array(size);
    bytes.set(new TextEncoder().encode(text).subarray(0, size));
    const input = new Tensor(bytes, [size]);
    const outputs = await signature.run({ text: input });
    const translation = new TextDecoder().decode(outputs.translation.toTypedArray());
    const [status] = outputs.status.toTypedArray();
    for (const tensor of [input, ...Object.values(outputs)]) tensor.delete();
    return { translation: translation.split("\0", 1)[0], status };
  }

  return { settings, run };
}

async function get(name) {
  // A cached file is used only if the server has no newer export.
  const response = await fetch(name, { cache: "no-cache" }).catch(() => {
    throw new Error(`the connection failed while fetching ${name}`);
  });
  if (!response.ok) throw new Error(`the server answered ${response.status} for ${name}`);
  return response;
}

async function download(name, size, onBytes) {
  const reader = (await get(name)).body.getReader();
  const content = new Uint8Array(size);
  const damaged = new Error(`${name} arrived cut short, or is not the file that was exported`);
  let length = 0;
  for (;;) {
    const { done, value } = await reader.read().catch(() => Promise.reject(damaged));
    if (done && length === size) return content;
    if (done || length + value.length > size) throw damaged;
    content.set(value, length);
    length += value.length;
    onBytes(value.length);
  }
}
