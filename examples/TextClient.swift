// Translates with a .tflite file's `text` signature on iOS, using only TensorFlowLiteSwift.
// It follows that library's API, but has not been compiled, and no phone has run it.
//
//   let client = try TextClient(modelPath: Bundle.main.path(forResource: "model", ofType: "tflite")!)
//   print(try client.translate("A dog runs."))

import Foundation
import TensorFlowLite

/// docs/tflite.md says what the flags mean.
struct TranslationStatus: Error { let flags: Int32 }

/// Call it off the main thread, and from one thread at a time.
final class TextClient {
  private let signature: SignatureRunner
  private let inputBytes: Int

  init(modelPath: String) throws {
    signature = try Interpreter(modelPath: modelPath).signatureRunner(with: "text")
    inputBytes = try signature.input(named: "text").data.count
  }

  func translate(_ sentence: String) throws -> String {
    // A text that does not fit fills the buffer, which the status reports.
    var text = Data(sentence.precomposedStringWithCanonicalMapping.utf8.prefix(inputBytes))
    text.append(Data(count: inputBytes - text.count))
    try signature.invoke(with: ["text": text])
    let status = try signature.output(named: "status").data
    let flags = status.withUnsafeBytes { $0.loadUnaligned(as: Int32.self) }
    guard flags == 0 else { throw TranslationStatus(flags: flags) }
    let translation = try signature.output(named: "translation").data
    return String(decoding: translation.prefix(while: { $0 != 0 }), as: UTF8.self)
  }
}
