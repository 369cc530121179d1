// Translates with a .tflite file's `text` signature on Android, using only LiteRT's CompiledModel.
// It follows LiteRT's Kotlin API, but has not been compiled, and no phone has run it.
//
//   TextClient(context.assets, "model.tflite").use { println(it.translate("A dog runs.")) }

import android.content.res.AssetManager
import com.google.ai.edge.litert.CompiledModel
import java.text.Normalizer

private const val SIGNATURE = "text"
private const val INPUT_BYTES = 4096

/** Call it off the main thread, and from one thread at a time. */
class TextClient(assets: AssetManager, assetName: String) : AutoCloseable {
  private val model = CompiledModel.create(assets, assetName, CompiledModel.Options.CPU)
  private val text = model.createInputBuffer("text", SIGNATURE)
  private val translation = model.createOutputBuffer("translation", SIGNATURE)
  private val status = model.createOutputBuffer("status", SIGNATURE)

  fun translate(sentence: String): String {
    // copyOf pads with zeros. A text that does not fit fills the buffer, which the status reports.
    val bytes = Normalizer.normalize(sentence, Normalizer.Form.NFC).encodeToByteArray()
    text.writeInt8(bytes.copyOf(INPUT_BYTES))
    val outputs = mapOf("translation" to translation, "status" to status)
    model.run(mapOf("text" to text), outputs, SIGNATURE)
    val flags = status.readInt()[0]
    check(flags == 0) { "status $flags; docs/tflite.md says what it means" }
    return translation.readInt8().decodeToString().substringBefore('\u0000')
  }

  override fun close() {
    listOf(text, translation, status).forEach { it.close() }
    model.close()
  }
}
