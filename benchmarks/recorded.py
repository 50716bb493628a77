"""The recorded noise and its scorer, which are kept outside this repository."""

import argparse
import importlib.util
from pathlib import Path
from types import ModuleType

DEFAULT_FOLDER = Path(__file__).resolve().parents[2] / "shared" / "replay"


def parser(description: str | None, suites: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--replay", type=Path, default=DEFAULT_FOLDER, help="holds score.py and noise.csv.gz")
    parser.add_argument("--suites", type=int, default=suites)
    parser.add_argument("--seed", type=int, default=1)
    return parser


def load_scorer(folder: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location("score", folder / "score.py")
    if not (folder / "score.py").exists() or spec is None or spec.loader is None:
        raise SystemExit(f"{folder} has no score.py; name the folder of the replay data with --replay")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
