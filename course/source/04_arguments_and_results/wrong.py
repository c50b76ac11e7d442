from autograder import Right, Wrong

MASK = "& 0xFFFFFFFF"

ANSWERS = [
    Wrong("words-signed", "top bit is 1", edits={">=": ">"}),
    Wrong("words-signed", "One out", edits={"- 2**bits": "- (2**bits - 1)"}),
    Wrong("words-seal", "lowest 16 bits", edits={MASK: "& 0xFFFF"}),
    Wrong("words-seal", "divide by is 2**32", edits={MASK: "% 0xFFFFFFFF"}),
    Right("words-seal", edits={MASK: "", "result(value)": "result(value % 2**32)"}),
    Wrong("words-wind", "changed places", edits={"max(": "min(", "min(": "max("}),
    Wrong("words-wind", "24 bits", edits={"<< 24": "<< 12"}),
    Wrong("words-month", "a command has 10", edits={"return words": "return hours"}),
    Wrong("words-month", "exactly `a0` hours", edits={">= command": "> command"}),
    Wrong("words-month", "dull day", edits={"else 0": "else spell"}),
    Wrong("words-month", "Four bits", edits={"0xFF": "0xF"}),
    Right("words-month", edits={"(8 * ": "(5 * ", "0xFF": "31"}),
    Wrong("words-signed", "not a power", edits={"2**bits": "(2 ^ bits)"}),
    Wrong(
        "words-signed",
        "not a separate sign",
        edits={"reading - 2**bits": "2 ** (bits - 1) - reading"},
    ),
    Wrong("words-seal", "lowest 28 bits", edits={"0xFFFFFFFF": "0xFFFFFFF"}),
    Wrong("words-seal", "choose one side", edits={"& 0x": "and 0x"}),
    Wrong(
        "words-wind", "a real speed", edits={"command.args": "[it for it in command.args if it]"}
    ),
    Wrong("words-wind", "number of cores", edits={"len(speeds)": "command.count"}),
    Wrong("words-wind", "in bits 12 to 23", edits={"<< 12": "<< 11"}),
    Wrong("words-month", "is not a day", edits={"args[1:]": "args"}),
    Wrong("words-month", "in the order in which", edits={"range(4)": "(3, 2, 1, 0)"}),
    Wrong("words-month", "overwrite", edits={"|=": "="}),
    Wrong("words-month", "adds 1 to the spell", edits={"spell + 1": "1"}),
    Wrong("words-wind", "not shifted left", edits={"<<": ">>"}),
    Wrong("words-wind", "shifted by 20", edits={"<< 24) |": "<< 20) +", ") | min": ") + min"}),
]
