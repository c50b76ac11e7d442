"""Which answers to one exercise agree in more than honest ones do."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from autograder.classroom.copying.answers import Answer, Question

FEWEST_LINES = 12
"""In common, besides what was given. Shorter answers agree by chance."""
_LEAST_SHARE, _ALL = 0.92, 0.999
_LEAD = 0.3
"""Over the share that is usual in the class. So on a guided exercise, all traits must agree."""
_LEAST_BITS, _MOST_BITS_FOR_ONE = 40, 4
_PART = 0.6
_UNSEEN_STUDENTS = 8
"""In a very small class, that two have a trait does not show that it is common."""
_FEWEST_TO_TELL = 10
"""With fewer answers, nothing is known to be usual."""
_CROWD, _LINES_FOR_A_CROWD = 0.25, 30
"""Where such a part of the class agrees, the lesson has led them, unless the answer is long."""


@dataclass(frozen=True)
class Pair:
    answer: Answer
    other: Answer
    common: frozenset[int]
    """The traits that both have, and that neither was given."""

    def lines_of(self, answer: Answer) -> set[int]:
        return {line for trait in self.common for line in answer.traits[trait]}

    @property
    def length(self) -> int:
        return min(len(self.lines_of(self.answer)), len(self.lines_of(self.other)))


@dataclass(frozen=True)
class Group:
    """Answers that are like the solution, or like each other."""

    question: Question
    pairs: list[Pair]
    is_usual: bool
    """So many agree that it says nothing of any one of them."""

    @property
    def is_like_solution(self) -> bool:
        return self.pairs[0].other is self.question.solution

    @property
    def students(self) -> list[str]:
        return sorted({it for p in self.pairs for it in (*p.answer.students, *p.other.students)})


def groups_in(question: Question) -> Iterator[Group]:
    solution = question.solution.traits
    asked = {line for trait in solution.keys() - question.given for line in solution[trait]}
    if len(asked) < FEWEST_LINES / 2:
        return
    long_enough = (it for it in question.answers if len(it.lines) >= FEWEST_LINES)
    answers, students = [question.solution, *long_enough], len(question.answers)
    own = [it.traits.keys() - question.given - it.brought for it in answers]
    shares, bits = _agreement(own, students)
    counted = np.array([len(it) >= FEWEST_LINES for it in own])
    alike = (shares >= _needed(shares.max(axis=1)[counted])) & (bits >= _LEAST_BITS)

    def pair(at: int, other: int) -> Pair | None:
        found = Pair(answers[at], answers[other], frozenset(own[at] & own[other]))
        return found if found.length >= FEWEST_LINES else None

    def is_crowd(pairs: Collection[Pair]) -> bool:
        return students >= _FEWEST_TO_TELL and len(pairs) > _CROWD * students

    def group(pairs: list[Pair], is_telling: bool = True) -> Group:
        is_short = min(it.length for it in pairs) < _LINES_FOR_A_CROWD
        return Group(question, pairs, is_crowd(pairs) and (is_short or not is_telling))

    near = np.flatnonzero(shares[0] >= _needed(shares[0][counted])).tolist()
    copies = {at: it for at in near if (it := pair(at, 0))}
    if not is_crowd(copies.values()):
        copies = {at: it for at, it in copies.items() if bits[0, at] >= _LEAST_BITS}
    if copies:
        yield group(list(copies.values()), bits[0, list(copies)].max() >= _LEAST_BITS)
    placed = {0, *copies}
    for first in range(len(answers)):
        members, pairs = ([] if first in placed else [first]), []
        for at in members:
            for other in np.flatnonzero(alike[at]).tolist():
                if other not in placed and other not in members and (it := pair(other, at)):
                    members.append(other)
                    pairs.append(it)
        placed.update(members)
        if pairs:
            yield group(pairs)


def _needed(shares: np.ndarray) -> float:
    usual = float(np.median(shares)) if len(shares) >= _FEWEST_TO_TELL else 0
    return min(max(usual + _LEAD, _LEAST_SHARE), _ALL)


def _agreement(own: list[set[int]], students: int) -> tuple[np.ndarray, np.ndarray]:
    """For each two: the share of the smaller one's traits that the other has, and their weight.

    A trait weighs more the fewer have it. Dead code adds to one side only, and so hides nothing.
    """
    holders = Counter(trait for traits in own[1:] for trait in traits)
    columns = {it: at for at, it in enumerate(own[0] | {t for t, n in holders.items() if n > 1})}
    rarities = (math.log2((students + _UNSEEN_STUDENTS) / max(holders[it], 2)) for it in columns)
    weights = np.fromiter(rarities, np.float32).clip(max=_MOST_BITS_FOR_ONE)
    has = np.zeros((len(own), len(columns)), np.float32)
    for row, traits in zip(has, own, strict=True):
        row[[columns[it] for it in traits if it in columns]] = 1
    sizes = np.array([len(traits) for traits in own])
    shares = has @ has.T / np.minimum.outer(sizes, sizes).clip(1)
    bits = (has * weights) @ has.T
    # An unfinished answer is often a part of a finished one, so that takes twice the evidence.
    is_part = np.minimum.outer(sizes, sizes) < _PART * np.maximum.outer(sizes, sizes)
    is_part[0, sizes > sizes[0]] = False
    shares[is_part & (bits < 2 * _LEAST_BITS)] = 0
    np.fill_diagonal(shares, 0)
    return shares, bits
