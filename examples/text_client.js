// Translates with a .tflite file's `text` signature in a browser, using only @litertjs/core.
//
//   const translate = await loadTranslator("model.tflite", "node_modules/@litertjs/core/wasm/");
//   console.log(await translate("A dog runs."));

import { Tensor, loadAndCompile, loadLiteRt } from "@litertjs/core";

export async function loadTranslator(modelUrl, wasmFolderUrl) {
  await loadLiteRt(wasmFolderUrl);
  const signature = (await loadAndCompile(modelUrl, { accelerator: "wasm" })).signatures.text;
  const [size] = signature.getInputDetails()[0].shape;

  return async (sentence) => {
    // A text that does not fit fills the buffer, which the status reports.
    const bytes = new Uint8Array(size);
    bytes.set(new TextEncoder().encode(sentence.normalize("NFC")).subarray(0, size));
    const text = new Tensor(bytes, [size]);
    const outputs = await signature.run({ text });
    const translation = new TextDecoder().decode(outputs.translation.toTypedArray());
    const [status] = outputs.status.toTypedArray();
    for (const tensor of [text, ...Object.values(outputs)]) tensor.delete();
    if (status) throw new Error(`status ${status}; docs/tflite.md says what it means`);
    return translation.split("\0", 1)[0];
  };
}
