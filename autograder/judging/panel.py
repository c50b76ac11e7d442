"""A check's result as HTML. Marks are told apart by shape, and colours suit both themes."""

from html import escape
from typing import Any

from autograder.judging.exercises import Attempt, Trial
from autograder.judging.verdict import FAILED, NOT_ATTEMPTED, PASSED, Cost, without_cards_line

BLUE, ORANGE, GREY = "#2f7ed8", "#d9730d", "#8a8f98"
_HEADS = {
    PASSED: (BLUE, "✓ Passed"),
    FAILED: (ORANGE, "✗ Not yet"),
    NOT_ATTEMPTED: (GREY, "○ Not attempted"),
}
_LARGEST_MAP = 32


def panel(attempt: Attempt) -> str:
    verdict = attempt.verdict
    colour, head = _HEADS[verdict.status]
    name = verdict.exercise + (", hidden cases" if verdict.hidden else "")
    parts = [f'<div><b>{head}</b> <span style="color:{GREY}">· {escape(name)}</span></div>']
    if verdict.status == NOT_ATTEMPTED:
        parts.append(f"<div>{escape(attempt.gap)} Run that cell, and then this one.</div>")
    failed = [trial for trial in attempt.trials if trial.failure]
    parts += [_case(trial, opened=trial in failed[:1]) for trial in attempt.trials]
    if attempt.untried:
        parts.append(f'<div style="color:{GREY}">Cases not tried yet: {attempt.untried}</div>')
    for trial in [trial for trial in failed + attempt.trials if trial.printed][:1]:
        parts.append(
            _folded(f"What your code printed ({escape(trial.case)})", _text(trial.printed))
        )
    style = f"border-left:4px solid {colour};padding:6px 12px;line-height:1.6;max-width:860px"
    return f'<div style="{style}">{"".join(parts)}</div>'


def meter(share: float, colour: str, label: str) -> str:
    """A small bar, filled to a share of its length."""
    return (
        f'<span role="img" aria-label="{escape(label)}" style="display:inline-block;width:90px;'
        f'height:8px;border:1px solid {GREY};line-height:0"><span style="display:inline-block;'
        f'height:8px;width:{min(share, 1):.0%};background-color:{colour}"></span></span>'
    )


def _case(trial: Trial, opened: bool) -> str:
    colour, mark = (ORANGE, "✗") if trial.failure else (BLUE, "✓")
    costs = "".join(f" · {_cost(cost)}" for cost in trial.costs)
    line = f'<b style="color:{colour}">{mark}</b> {escape(trial.case)}{costs}'
    if not trial.failure:
        return f"<div>{line}</div>"
    found, last = without_cards_line(str(trial.failure))
    body = _text(found)
    if trial.failure.cause:
        cause, _, lines = trial.failure.cause.partition("\n")
        body += f"<div><b>Likely cause:</b> {escape(cause)}</div>{_text(lines) if lines else ''}"
    if last:
        body += _text(last.strip())
    body = f'<div style="margin:2px 0 8px 18px">{body}{_tile_map(trial.failure.tile_map)}</div>'
    return f"<div>{line}</div>{body}" if opened else _folded(line, body)


def _cost(cost: Cost) -> str:
    spent = f"{cost.spent:,.10g} {escape(cost.unit)}"
    if cost.limit is None:
        return spent
    over = cost.spent > cost.limit
    share = cost.spent / cost.limit if cost.limit else float(over)
    bar = meter(share, ORANGE if over else BLUE, f"{share:.0%} of the budget")
    return f'<span style="white-space:nowrap">{spent} {bar} budget {cost.limit:,.10g}</span>'


def _tile_map(wrong: Any) -> str:
    if wrong is None or wrong.size == 1:
        return ""
    # A stack of tiles is numbered like a row of them, and a row takes less room.
    rows = (wrong.T if wrong.shape[1] == 1 else wrong)[:_LARGEST_MAP, :_LARGEST_MAP]
    box = "display:inline-block;width:16px;margin:1px;line-height:16px;text-align:center"
    marks = {
        True: f'<span style="{box};color:white;background-color:{ORANGE}">✗</span>',
        False: f'<span style="{box};color:white;background-color:{BLUE}">·</span>',
    }
    grid = "<br>".join("".join(marks[bool(tile)] for tile in row) for row in rows)
    cut = f" (the first {_LARGEST_MAP} each way)" if rows.size < wrong.size else ""
    label = f"A map of the output, in which {wrong.sum()} of {wrong.size} tiles are wrong"
    return (
        f'<div role="img" aria-label="{label}" style="line-height:16px;margin-top:4px">{grid}</div>'
        f'<div style="color:{GREY}">The output\'s tiles{cut}; ✗ marks a wrong one.</div>'
    )


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>{body}</details>"


def _text(text: str) -> str:
    # Dollar signs stay text because MathJax skips <pre>.
    # Jupyter's own style for it splits words, and its font leaves a report's columns crooked.
    style = "white-space:pre-wrap;word-break:normal;overflow-wrap:anywhere;font-family:monospace"
    return f'<pre style="{style};font-size:90%;margin:2px 0;padding:0">{escape(text)}</pre>'
