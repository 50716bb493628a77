"""The parts of the method `History`: the level of a stored series, and the rules that hold a run to it."""
