// Takes a paragraph to the `text` signature, a sentence at a time. What a placeholder, a number or
// a sentence is comes from the patterns in settings.json, which are tfnmt's own.

// The flags of `status`, as docs/tflite.md gives them.
const REFUSED = 1 | 2 | 4;
const NUMBER_CHANGED = 16;
const WARNINGS = [
  [2, "This sentence is too long for the model, and is not translated."],
  [1 | 4, "The model cannot read this sentence, which is not translated."],
  [8 | 64, "This translation may be incomplete."],
  [NUMBER_CHANGED, "Check the numbers: they differ from those in the text."],
  [32, "The model left out a number or a code, which has been added at the end."],
];
const CACHED_SENTENCES = 20_000;

export class Translator {
  #cache = new Map();

  constructor({ patterns, rewrites, folds, dotless_languages, lexicon }, run) {
    const compile = (pattern) => new RegExp(pattern, "gu");
    const rewriter = (steps) => {
      const compiled = steps.map(([pattern, replacement]) => [compile(pattern), replacement]);
      return (text) => compiled.reduce((text, step) => text.replace(...step), text);
    };
    this.patterns = mapValues(patterns, compile);
    this.rewrite = mapValues(rewrites, rewriter);
    Object.assign(this, { folds, dotlessLanguages: dotless_languages, run });
    if (lexicon) {
      const [kinds, stems] = [lexicon.kinds, lexicon.stems].map((entries) => new Map(entries));
      this.lexicon = { ...lexicon, kinds, stems, ngrams: new Set(lexicon.ngrams) };
    }
  }

  /** Yields the translation in segments: each has `text`, and a `warning` if it is in doubt. */
  async *translate(paragraph, language) {
    const { patterns, rewrite } = this;
    const held = [];
    const named = this.#withNames(rewrite.placeholders(paragraph.normalize()));
    const marked = named.replace(patterns.placeholder, (wrapped) => {
      held.push(wrapped);
      return String.fromCodePoint(wrapped.codePointAt(0)); // the mark of its kind
    });
    const breaks = holds(marked, patterns.capital) ? rewrite.breaks : rewrite.breaks_no_capitals;
    let [previous, used] = ["", 0];
    for (const stretch of breaks(marked).split(patterns.boundary)) {
      for (const field of rewrite.edges(stretch).split(patterns.boundary).filter(Boolean)) {
        const own = held.slice(used, (used += field.match(patterns.mark)?.length ?? 0));
        const segment = holds(field, patterns.letter)
          ? await this.#cached(field, own, language)
          : { text: rewrite.joins(previous + this.#filled(field, own)).slice(previous.length) };
        previous = segment.text;
        yield segment;
      }
    }
  }

  #withNames(text) {
    const { patterns, rewrite, lexicon } = this;
    if (!lexicon) return text;
    const marked = text.replace(patterns.capitalised, (word) => {
      if (!holds(word, patterns.name_shape)) return word;
      const key = word.toLowerCase();
      const ngrams = Array.from(key, (_, start) => ` ${key} `.slice(start, start + lexicon.size));
      const isUnseen = ngrams.filter((ngram) => lexicon.ngrams.has(ngram)).length < lexicon.least;
      const kind = lexicon.kinds.get(key) ?? lexicon.stems.get(rewrite.stemming(key));
      return (kind ?? lexicon.marks[+isUnseen]) + word;
    });
    const inText = holds(text, patterns.running_text);
    return (inText ? rewrite.names_in_text : rewrite.names_in_heading)(marked);
  }

  async #cached(...request) {
    const key = JSON.stringify(request);
    if (!this.#cache.has(key)) {
      if (this.#cache.size >= CACHED_SENTENCES) this.#cache.clear();
      this.#cache.set(key, await this.#sentence(...request));
    }
    return this.#cache.get(key);
  }

  async #sentence(marked, held, language) {
    const { patterns, rewrite } = this;
    let plain = marked.replace(patterns.foldable, (text) => this.folds[text] ?? text);
    const shouts = holds(plain, patterns.shouting) && !holds(plain, patterns.not_capitals);
    if (shouts) {
      const [head] = plain.match(patterns.up_to_first_letter);
      plain = head + rewrite.before_lower(plain.slice(head.length)).toLowerCase();
    }
    const wrapped = this.#filled(plain, held);
    let { text, status } = await this.#attempt(wrapped, language, shouts);
    if (status & NUMBER_CHANGED && rewrite.numbers(wrapped) !== wrapped) {
      ({ text, status } = await this.#attempt(rewrite.numbers(wrapped), language, shouts));
    }
    return {
      text: status & REFUSED ? rewrite.joins(this.#filled(marked, held)) : text,
      warning: WARNINGS.flatMap(([flags, warning]) => (status & flags ? warning : [])).join(" "),
    };
  }

  async #attempt(wrapped, language, shouts) {
    // A span holds only its index, so that it fits the input however long it is, and keeps its case.
    const spans = [];
    const source = wrapped.replace(
      this.patterns.placeholder,
      (span) => `\x02\x01${spans.push(this.rewrite.joins(span)) - 1}\x04\x03`,
    );
    // The space keeps a sentence that opens like a language's tag from being taken for one.
    const { translation, status } = await this.run(`${language && `>>${language}<<`} ${source}`);
    const locale = this.dotlessLanguages.includes(language) ? "tr" : "en";
    const text = shouts ? translation.toLocaleUpperCase(locale) : translation;
    return { text: text.replace(/\x01(\d+)\x04/g, (_, index) => spans[index]), status };
  }

  #filled(marked, held) {
    const waiting = held.values();
    return marked.replace(this.patterns.mark, () => waiting.next().value);
  }
}

function holds(text, pattern) {
  return text.search(pattern) >= 0;
}

function mapValues(object, change) {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));
}
