"""What the GPU bundle's Python steps share. Each is run as: SCRIPT DATA_FOLDER FUNCTION."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

MEAN_AND_STD = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def skip(why: str) -> NoReturn:
    print("SKIPPED:", " ".join(why.split()))
    sys.exit(77)


def figure(name: str, value: object) -> None:
    print(f"figure: {name} = {value}")


def need(name: str) -> Any:
    """Imports a module, or skips the step if the host lacks it."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if (error.name or "").startswith("shardpack"):
            raise
        skip(f"{error.name} is not installed for {sys.executable}")


def need_shardpack() -> Any:
    need("numpy")
    try:
        return need("shardpack")
    except ImportError as error:
        if "version `GLIBC" not in str(error):  # or GLIBCXX
            raise
        skip(f"the host's C or C++ library is too old for the bundled module: {error}")


def need_torch(device: str = "cuda") -> Any:
    torch = need("torch")
    if device == "cuda" and not torch.cuda.is_available():
        skip(f"PyTorch {torch.__version__} cannot use the GPU")
    return torch


def run_one_of(*functions: Callable[[Path], object]) -> None:
    folder, name = sys.argv[1:]
    {function.__name__: function for function in functions}[name](Path(folder))
