"""Print the time to read 5,000 results in three formats. abreast.toml gates on it."""

import json
import tempfile
import time
from pathlib import Path

import abreast

NAMES = [f"case{n}" for n in range(5000)]
FILES = {
    "go": "".join(f"Benchmark{name.title()}-8 \t100\t{n + 1} ns/op\n" for n, name in enumerate(NAMES)),
    "csv": "name,time (ms)\n" + "".join(f"{name},{n}.5\n" for n, name in enumerate(NAMES)),
    "jsonl": "".join(json.dumps({"name": name, "value": n + 1, "unit": "ms"}) + "\n" for n, name in enumerate(NAMES)),
}

with tempfile.TemporaryDirectory() as folder:
    for kind, text in FILES.items():
        (path := Path(folder, kind)).write_text(text)
        abreast.read(path)  # So that no format pays for imports.
        started = time.process_time()
        assert len(abreast.read(path).series) == len(NAMES)
        print(json.dumps({"name": f"read {kind}", "value": time.process_time() - started, "unit": "s"}))
