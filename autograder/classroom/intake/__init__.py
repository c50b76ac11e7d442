"""From downloads and rosters to `submitted`. It imports neither `grading` nor `results`."""
