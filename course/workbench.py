"""The start page's two displays: progress, and buttons to keep, restore and update work."""

from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets
from IPython.display import HTML, DisplayHandle, display

from autograder.judging.panel import BLUE, meter
from course.folder import FolderError, fill, printable, update_notice
from course.packing import pack
from course.progress import Standing, best_matmul, next_up, standings, summary
from course.restoring import restore
from course.transfer import Transfer
from course.updating import update

ZIP_NAME = "komorebi-lessons.zip"
_HOW_TO_UPDATE = "Press “Update my notebooks”, under “Keep your work”"
_REOPEN = "If one of these is open, choose File ▸ Reload Notebook from Disk there."
_shown: dict[Path, DisplayHandle] = {}
"""Where each folder's progress was last displayed, so that the buttons can redraw it."""


class _Progress(HTML):
    folder: Path

    def _ipython_display_(self) -> None:
        _shown[self.folder] = display(HTML(self.data), display_id=True)


def progress(folder: str | Path = ".") -> HTML:
    """What the saved notebooks in the folder have solved, and what comes next."""
    lessons = standings(Path(folder))
    upcoming = next_up(lessons)
    onward = f"Next: {_link(upcoming)}." if upcoming else "That is the whole course."
    rows = "".join(_row(lesson) for lesson in lessons if lesson.solved or lesson.trouble)
    rows += f"<div>{escape(best_matmul(Path(folder), lessons))}</div>"
    notice = "".join(
        f"<div>⟳ {escape(it)}</div>" for it in update_notice(Path(folder), _HOW_TO_UPDATE)
    )
    page = f"<div style='line-height:1.7'><b>{summary(lessons)}</b> {onward}{rows}{notice}</div>"
    shown = _Progress(printable([page]))
    shown.folder = Path(folder).resolve()
    return shown


def keep_my_work(folder: str | Path = ".") -> None:
    """Buttons that pack the saved work into a zip to download, restore such a zip, and update."""
    place, wide = Path(folder).resolve(), {"width": "auto"}
    name = ipywidgets.Text(placeholder="Your name, if you are handing in")
    packer = ipywidgets.Button(description="Pack my work", icon="download", layout=wide)
    updater = ipywidgets.Button(description="Update my notebooks", icon="refresh", layout=wide)
    said = ipywidgets.HTML(_paragraph(update_notice(place, _HOW_TO_UPDATE)))

    def on_pack(_: Any) -> None:
        said.value = "Packing…"
        try:
            packed = pack(place, name.value)
            said.value = transfer.download_link(ZIP_NAME, packed.content) + _paragraph(packed.said)
        except (FolderError, OSError) as error:
            said.value = _paragraph([str(error)])

    def change_folder(action: Callable[[], list[str]]) -> None:
        said.value = "Working…"
        try:
            lines = [*action(), _REOPEN]
            fill(place)
            lines += update_notice(place, _HOW_TO_UPDATE)
        except (FolderError, OSError) as error:
            lines = [str(error)]
        said.value = _paragraph(lines)
        if place in _shown:
            _shown[place].update(HTML(progress(place).data))

    transfer = Transfer(lambda content: change_folder(lambda: restore(place, content)))
    packer.on_click(on_pack)
    updater.on_click(lambda _: change_folder(lambda: update(place)))
    buttons = [name, packer, transfer.upload_button("Restore a zip"), updater]
    box = transfer.box(ipywidgets.HBox(buttons, layout={"flex_flow": "row wrap"}), said)
    without_widgets = "In a terminal: `komorebi-course pack`, `restore ZIP` and `update`."
    display({**box._repr_mimebundle_(), "text/plain": without_widgets}, raw=True)


def _paragraph(lines: list[str]) -> str:
    return f"<div style='line-height:1.7;white-space:pre-wrap'>{escape(printable(lines))}</div>"


def _link(lesson: Standing) -> str:
    return f'<a href="{lesson.name}.ipynb">{escape(lesson.title)}</a>'


def _row(lesson: Standing) -> str:
    count = f"{len(lesson.solved)} of {len(lesson.points)}"
    bar = meter(len(lesson.solved) / len(lesson.points), BLUE, f"{count} solved")
    left = f"still open: {', '.join(lesson.unsolved)}" if lesson.unsolved else "✓ done"
    return f"<div>{bar} {count} · {_link(lesson)} · {left} {escape(lesson.trouble)}</div>"
