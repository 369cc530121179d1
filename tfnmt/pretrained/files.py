"""A published model's files, in a folder or on Hugging Face. They are read as data alone."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from tfnmt.errors import UserError

_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_WEIGHTS = "model.safetensors"
_CONVERSION = (
    'python -c "from transformers import AutoModelForSeq2SeqLM as M, AutoTokenizer as T; '
    "[c.from_pretrained('{}').save_pretrained('converted') for c in (M, T)]\""
)


def is_hub_name(model: str | Path) -> bool:
    """A path that exists, or whose folder does, is no name: a slip must not start a download."""
    path = Path(model)
    return bool(_NAME.fullmatch(str(model))) and not path.exists() and not path.parent.exists()


class ModelFiles:
    """A download takes only the files that are asked for, all of one revision."""

    def __init__(self, model: str | Path) -> None:
        self.folder = Path(model) if Path(model).is_dir() else None
        if not (self.folder or _NAME.fullmatch(str(model))):
            raise UserError(f"{model} is neither a folder nor a name such as google-t5/t5-small")
        self.name = str(model)
        self.revision: str | None = None

    def find(self, file: str) -> Path | None:
        if self.folder:
            return self.folder / file if (self.folder / file).is_file() else None
        path = self._download(file)
        if path:  # The cache keeps a file under snapshots/REVISION.
            self.revision = path.parent.name
        return path

    def path(self, file: str) -> Path:
        if (path := self.find(file)) is None:
            raise UserError(f"{self.name} has no {file}")
        return path

    def json(self, file: str) -> dict[str, Any]:
        try:
            content = json.loads(self.path(file).read_bytes())
        except (ValueError, RecursionError):
            content = None
        if not isinstance(content, dict):
            raise UserError(f"the {file} of {self.name} is damaged")
        return content

    def licence(self) -> str | None:
        """As the model card states it."""
        import yaml
        from huggingface_hub import metadata_load

        card = self.find("README.md")
        try:
            licence = ((card and metadata_load(card)) or {}).get("license")
        except (ValueError, yaml.YAMLError):
            return None
        return (
            ", ".join(map(str, licence)) if isinstance(licence, list) else licence and str(licence)
        )

    def tensors(self) -> dict[str, np.ndarray]:
        """As float32."""
        import ml_dtypes  # noqa: F401  (It gives NumPy bfloat16.)
        import safetensors

        tensors = {}
        for path in self._weight_files():
            try:
                with safetensors.safe_open(path, "np") as file:
                    for name in file.offset_keys():
                        tensors[name] = file.get_tensor(name).astype(np.float32, copy=False)
            except safetensors.SafetensorError:
                raise UserError(f"the {path.name} of {self.name} is damaged") from None
        return tensors

    def _weight_files(self) -> list[Path]:
        if whole := self.find(_WEIGHTS):
            return [whole]
        if self.find(index := f"{_WEIGHTS}.index.json"):
            shards = set(self.json(index)["weight_map"].values())
            return [self.path(Path(shard).name) for shard in sorted(shards)]
        raise UserError(
            f"{self.name} has no {_WEIGHTS}; to convert other weights into a folder that can be "
            f"imported, run: {_CONVERSION.format(self.name)}"
        )

    def _download(self, file: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download

        try:
            return Path(hf_hub_download(self.name, file, revision=self.revision))
        except errors.RemoteEntryNotFoundError:
            return None
        except errors.RepositoryNotFoundError:
            raise UserError(
                f"{self.name} is neither a folder nor a model that Hugging Face lets you download"
            ) from None
        except Exception as error:  # Its HTTP client's errors have no narrower base in common.
            reason = str(error.__cause__ or error).strip().partition("\n")[0]
            raise UserError(f"could not download the {file} of {self.name}: {reason}") from None
