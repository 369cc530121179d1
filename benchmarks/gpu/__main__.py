"""Times the base Transformer and the paper's GNMT on one GPU, beside the same models in PyTorch.

Without a GPU, it checks that all sides compute the same loss, and times nothing.
"""

import argparse
import json
import math
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.gpu.job import LENGTH, Result
from benchmarks.places import CHECKOUT

_ARCHITECTURES = ("transformer", "gnmt")
_OURS = "tensorflow.json"
# Float32 against float32; and one program in bfloat16, which two compilers round differently.
_EXACT_TOLERANCE, _LOWERED_TOLERANCE = 1e-3, 5e-3


def _parser() -> argparse.ArgumentParser:
    """Not the other benchmarks' parser, since --read must work without tfnmt's dependencies."""
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    add, route = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print every figure, as JSON")
    add("--quick", action="store_true", help="check that it all runs; the figures mean nothing")
    add("--only", nargs="+", choices=_ARCHITECTURES, default=_ARCHITECTURES)
    add("--batch-tokens", type=int, default=4096, metavar="N", help="(default: %(default)s)")
    add(
        "--python",
        default=sys.executable,
        help="an interpreter with PyTorch, and with JAX unless TensorFlow sees a GPU",
    )
    route("--write", type=Path, metavar="DIR", help="do TensorFlow's share only, and keep it here")
    route("--read", type=Path, metavar="DIR", help="go on from --write, without TensorFlow")
    return parser


def _side(python: str, name: str, *arguments: object) -> Result:
    """Each has a process, and so the whole card, to itself."""
    print(f"Running the {name} side.", file=sys.stderr)
    command = [python, "-m", f"benchmarks.gpu.{name}_side", *map(str, arguments)]
    done = subprocess.run(command, cwd=CHECKOUT, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"error: the {name} side failed")
    return json.loads(done.stdout.splitlines()[-1])


def _contest(folder: Path, python: str) -> Result:
    ours = json.loads((folder / _OURS).read_text())
    sides = {"tensorflow": ours, "torch": _side(python, "torch", folder)}
    exact = (list(side["exact"].values()) for side in sides.values())
    _require_alike("PyTorch's loss and gradient norm", _EXACT_TOLERANCE, *exact)
    route = "tensorflow" if "card" in ours else "jax"
    if route == "jax":
        if _lacks(python, "jax"):
            sys.exit(f"error: TensorFlow saw no GPU, so {python} needs JAX to run our step")
        sides["jax"] = _side(python, "jax", folder)
        _require_alike("JAX's losses", _LOWERED_TOLERANCE, ours["losses"], sides["jax"]["losses"])
    timed = sides[route], sides["torch"]
    ratio = None
    if all("card" in side for side in timed):
        ratio = round(timed[0]["tokens_per_second"] / timed[1]["tokens_per_second"], 2)
    return {"ratio": ratio, "route": route, "card": timed[0].get("card"), **sides}


def _require_alike(what: str, tolerance: float, ours: list[float], theirs: list[float]) -> None:
    if not all(math.isclose(a, b, rel_tol=tolerance) for a, b in zip(ours, theirs, strict=True)):
        sys.exit(f"error: {what} are {theirs}, and TensorFlow's {ours}")


def _lacks(python: str, module: str) -> bool:
    code = f"import importlib.util as u; exit(not u.find_spec({module!r}))"
    return bool(subprocess.run([python, "-c", code]).returncode)


def main() -> None:
    parser = _parser()
    arguments = parser.parse_args()
    if arguments.batch_tokens < 2 * LENGTH:
        parser.error(f"--batch-tokens must be at least {2 * LENGTH}")
    python = (found := shutil.which(arguments.python)) and str(Path(found).absolute())
    if not arguments.write and (not python or _lacks(python, "torch")):
        parser.error(f"{arguments.python} has no PyTorch; name another --python, or use --write")
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only:
            folder = Path(arguments.write or arguments.read or scratch, name).resolve()
            if not arguments.read:
                folder.mkdir(parents=True, exist_ok=True)
                job = {
                    "architecture": name,
                    "tokens": arguments.batch_tokens,
                    "quick": arguments.quick,
                }
                results[name] = _side(sys.executable, "tensorflow", folder, json.dumps(job))
                (folder / _OURS).write_text(json.dumps(results[name]))
            elif not (folder / _OURS).exists():
                parser.error(f"{folder} holds no job; make one with --write")
            if not arguments.write:
                results[name] = _contest(folder, str(python))
    if arguments.json:
        print(json.dumps(results, indent=2))
    elif arguments.write:
        print(f"On the GPU machine: python -m benchmarks.gpu --read {arguments.write}")
    else:
        print("\n".join(f"{name}: {_words(result)}" for name, result in results.items()))


def _words(result: Result) -> str:
    if result["ratio"] is None:
        return "the losses agree; not compared for speed, as a side has no GPU"
    ours, theirs = (result[side]["tokens_per_second"] for side in (result["route"], "torch"))
    return (
        f"{ours:,} target tokens/s through {result['route']}, {result['ratio']} times PyTorch's "
        f"{theirs:,}, on {result['card']}"
    )


if __name__ == "__main__":
    main()
