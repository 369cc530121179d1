"""Makes the fixtures with the released commit: python -m tests.released.make_fixtures [NAME...]

Only a new fixture needs this. The stored ones stand for what users have, so they never change.
"""

import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import tfnmt
from tests.released import release
from tests.released.runs import RUNS, STEPS, WHOLE_RUNS, target_language
from tests.released.usage import best_translations, command, lines_of, resume

IN_RELEASE = "--in-release"
# A translation is pinned only if it leads the next by this, far more than CPUs differ by.
LEAD = 0.02
PINNED_SENTENCES = 8


def make_files(source):
    """The recipes, the example and the page with a model, as released; and a small corpus."""
    from tfnmt.text.sample_corpus import write_sample

    sample = write_sample("sample", pairs=600)
    for split, count in (("train", 600), ("dev", 8), ("test", 60)):
        for path, language in zip(getattr(sample, split), ("en", "de"), strict=True):
            text = "".join(f"{line}\n" for line in lines_of(path)[:count])
            Path(f"{split}.{language}").write_text(text, encoding="utf-8")
    for folder in ("configs", "examples"):
        shutil.copytree(source / folder, folder, dirs_exist_ok=True)
    shutil.copy(source / "docs" / "architecture.md", ".")
    corpus = sorted([*Path().glob("*.en"), *Path().glob("*.de")])
    pack("files", "configs", "examples", "architecture.md", *corpus)


def make_run(name):
    command(f"{RUNS[name]} --run {name} --steps {STEPS}")
    # The event files' names hold the machine's, and a translator names its language models' place.
    unwanted = ["tensorboard"] if name in WHOLE_RUNS else ["tensorboard", "checkpoints", "data"]
    for folder in unwanted:
        shutil.rmtree(Path(name, folder))
    recipe = Path(name, "config.gin")
    recipe.write_text(recipe.read_text().replace(f"{Path.cwd()}/", ""))
    pack(name, name)
    results = {"info": json.loads(command(f"info {name} --json"))}
    if name != "elmo":
        results["translations"] = clear_translations(name, to=target_language(name))
    if name in WHOLE_RUNS:
        results["resumed"] = resume(name)
        shutil.rmtree(name)
        release.unpack(".", name)
    record(name, results)


def make_tflite():
    command("export transformer --format tflite --out model.tflite")
    pack("tflite", "model.tflite")
    # int8 rounds differently on each CPU, so these are the sentences that rounding did not change.
    exact = release.expected("transformer")["translations"]
    found = clear_translations("model.tflite", list(exact))
    translations = {source: best for source, best in found.items() if best[0] == exact[source][0]}
    info = json.loads(command("info model.tflite --json"))
    record("tflite", {"info": info, "translations": translations})


def clear_translations(model, sources=None, **arguments):
    """Those that no tie decides. They differ from each other, so they depend on the source."""
    sources = sources or lines_of("test.en")
    best = best_translations(model, sources, **arguments)
    rivals = tfnmt.Translator(model, threads=1).n_best(sources, 2, **arguments)
    leads = {
        source: found[0].score - found[1].score
        for source, found in zip(sources, rivals, strict=True)
        if len(found) == 2 and found[0].text == best[source][0]
    }
    by_text = {best[source][0]: source for source in sorted(leads, key=leads.get)}
    clear = sorted((s for s in by_text.values() if leads[s] > LEAD), key=leads.get, reverse=True)
    assert len(clear) >= PINNED_SENTENCES // 2, f"{model} has learnt too little"
    return {source: best[source] for source in clear[:PINNED_SENTENCES]}


def pack(name, *paths):
    def anonymous(member):
        if member.isfile():
            assert bytes(Path.cwd()) not in Path(member.name).read_bytes(), member.name
        member.uid = member.gid = member.mtime = 0
        member.uname = member.gname = ""
        return member

    with tarfile.open(release.FIXTURES / f"{name}.tar.xz", "w:xz") as archive:
        for path in paths:
            archive.add(path, filter=anonymous)


def record(name, results):
    text = json.dumps(results, ensure_ascii=False, indent=1)
    (release.FIXTURES / f"{name}.json").write_text(f"{text}\n", encoding="utf-8")


def make(source, names):
    assert Path(tfnmt.__file__).is_relative_to(source)
    stored = [path.name.removesuffix(".tar.xz") for path in release.FIXTURES.glob("*.tar.xz")]
    release.unpack(".", *set(stored) - set(names))
    for name in names:
        if name == "files":
            make_files(source)
        elif name == "tflite":
            make_tflite()
        else:
            make_run(name)


def main(words):
    if words[:1] == [IN_RELEASE]:
        make(Path(words[1]), words[2:])
        return
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as work:
        release.check_out(source)
        names = words or ["files", *RUNS, "tflite"]
        release.run_python(source, "-m", __spec__.name, IN_RELEASE, source, *names, cwd=work)


if __name__ == "__main__":
    main(sys.argv[1:])
