"""Print the time to sample and judge 50 noisy benchmarks that cost nothing to run. abreast.toml gates on it."""

import json
import random
import time

from abreast import compare

dice = random.Random(1)
suite = {f"b{n}": [lambda: dice.lognormvariate(0, 0.05)] * 2 for n in range(50)}
started = time.process_time()
compare(suite, seed=1, max_runs=4000)
print(json.dumps({"name": "decide", "value": time.process_time() - started, "unit": "s"}))
