"""Getting started: `abreast init`, `doctor` and `demo`."""
