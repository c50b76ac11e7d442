"""Skipping the turns of a counting loop, whose card time would take many seconds to emulate.

A loop that only adds, subtracts and copies words changes its state by the same affine map on every
turn. So if the third differences of four successive states are zero, they stay zero, and the state
after any number of turns follows from Newton's formula. The result is exact.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from komorebi_lite.cpp import instructions as op
from komorebi_lite.cpp.instructions import signed
from komorebi_lite.cpp.processor import Processor

_LONGEST_TURN = 64
_WORD = 2**32
_ADD, _SHIFT_LEFT, _WHOLE_WORD, _SUBTRACT = 0, 1, 2, 0x20

State = dict[int, int]
"""Registers by their number, and the variables that have been stored to by their address."""


class Turn(NamedTuple):
    path: list[int]
    """The address of each instruction, and of each variable touched."""
    length: int
    comparisons: list[tuple[int, int]]
    """The two sides of each branch."""
    after: State


def skip_turns(processor: Processor, most_instructions: int) -> int:
    """Move the CPU on by whole turns, if it is in such a loop, and count their instructions."""
    state = {register: processor[register] for register in range(32)}
    turns = []
    for _ in range(4):
        if not (turn := _one_turn(processor, state)):
            return 0
        turns.append(turn)
        state = turn.after
    if any(turn.path != turns[0].path for turn in turns):
        return 0
    steps = {place: _differences([turn.after[place] for turn in turns]) for place in state}
    if any(third for *_, third in steps.values()):
        return 0
    count = min([most_instructions // turns[0].length, *_turns_left(turns[1:])])
    for place, (value, first, second, _) in steps.items():
        value = (value + count * first + count * (count - 1) // 2 * second) % _WORD
        if variable := processor.variable(place, 4):
            variable[:] = value.to_bytes(4, "little")
        else:
            processor[place] = value
    return (count + 1) * turns[0].length


def _differences(values: Sequence[int]) -> list[int]:
    """The first value, its first difference, its second, and so on."""
    rest = [signed(later - earlier) for earlier, later in pairwise(values)]
    return [values[0], *(_differences(rest) if rest else [])]


def _turns_left(turns: Sequence[Turn]) -> Iterator[int]:
    """Limits within which every branch goes the way that it went in the first of these turns."""
    for branch in zip(*(turn.comparisons for turn in turns), strict=True):
        (left, left_step, left_bend), (right, right_step, right_bend) = map(
            _differences, zip(*branch, strict=True)
        )
        if left_bend or right_bend:
            yield 0
        # Inside one half of the words, a side wraps round neither as signed nor as unsigned.
        for value, step in ((left, left_step), (right, right_step)):
            if step:
                yield ((~value if step > 0 else value) % 2**31) // abs(step)
        gap, closing = left - right, right_step - left_step
        if closing and gap * closing >= 0:
            yield abs(gap) // abs(closing)


def _one_turn(processor: Processor, before: State) -> Turn | None:
    """Work out a turn on a copy of the state. None if it does anything but count."""
    state, pc = dict(before), processor.pc
    path: list[int] = []
    comparisons = []
    for length in range(1, _LONGEST_TURN):
        if not (instruction := processor.instruction_at(pc)):
            return None
        opcode, rd, funct3, rs1, rs2, funct7, immediate = instruction
        left, right, value, step = state[rs1], state[rs2], None, 4
        path.append(pc)
        if opcode in (op.LOAD, op.STORE) and funct3 == _WHOLE_WORD:
            address = (left + immediate) % _WORD
            if address % 4 or not (variable := processor.variable(address, 4)):
                return None
            path.append(address)
            if opcode == op.STORE:
                state[address] = right
            else:
                value = state.get(address, int.from_bytes(variable, "little"))
        elif opcode == op.IMMEDIATE and funct3 in (_ADD, _SHIFT_LEFT):
            value = left + immediate if funct3 == _ADD else left << immediate
        elif opcode == op.REGISTER and funct3 == _ADD and funct7 in (_ADD, _SUBTRACT):
            value = left - right if funct7 else left + right
        elif opcode == op.UPPER:
            value = immediate
        elif opcode == op.JUMP:
            value, step = pc + 4, immediate
        elif opcode == op.BRANCH:
            comparisons.append((left, right))
            step = immediate if _is_taken(funct3, left, right) else 4
        else:
            return None
        if rd and value is not None:
            state[rd] = value % _WORD
        if (pc := pc + step) == processor.pc:
            return Turn(path, length, comparisons, state)
    return None


def _is_taken(funct3: int, left: int, right: int) -> bool:
    test, negated = divmod(funct3, 2)
    holds = {0: left == right, 2: signed(left) < signed(right), 3: left < right}[test]
    return holds != bool(negated)
