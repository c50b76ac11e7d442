"""From `submitted` to the gradebook. It imports neither `intake` nor `results`."""
