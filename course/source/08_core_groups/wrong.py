from autograder import Right, Wrong

ANSWERS = [
    Wrong("groups-straggler", "Give its number", edits={"first + used": "used"}),
    Wrong("groups-straggler", "Only `count` cores", edits={"work[:count]": "work"}),
    Wrong("groups-countdown", "not 120", edits={"command.count": "120"}),
    Wrong("groups-countdown", "hold 1, not 0", edits={"command.count": "command.count - 1"}),
    Wrong("groups-countdown", "added in", edits={"number = command": "number += command"}),
    Right(
        "groups-countdown",
        edits={"- (core.me() - command.first)": "+ command.first - core.me()"},
    ),
    Wrong("groups-deal", "not its rank", edits={" - command.first": ""}),
    Wrong("groups-deal", "how many numbers", edits={"command.a0 + command.a1": "command.a1"}),
    Wrong("groups-deal", "apart", edits={", command.count)": ")"}),
    Wrong("groups-deal", "empty", edits={", default=0": ""}),
    Wrong(
        "groups-straggler", "indexed by rank", edits={"work[:count]": "work[first : first + count]"}
    ),
    Wrong("groups-straggler", "idle from its own end", edits={"longest - cycles": "cycles"}),
    Wrong("groups-deal", "keep the largest", edits={"max(": "min("}),
    Wrong(
        "groups-deal",
        "is lost before",
        edits={"if command.handler == WORK": "most = 0\n        if command.handler == WORK"},
    ),
    Wrong(
        "groups-countdown",
        "whole difference",
        edits={"(core.me() - command.first)": "core.me() - command.first"},
    ),
    Wrong(
        "groups-deal",
        "starts again from 0",
        edits={"most = max((": "most = max(most, max((", "default=0)": "default=0))"},
    ),
    Wrong("groups-deal", "never stored", edits={"most = max(": "best = max("}),
    Wrong("groups-deal", "Every core starts at `a0`", edits={"a0 + rank": "a0"}),
]
