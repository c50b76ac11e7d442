"""The start page's two displays: progress, and buttons to take work away and bring it back."""

import base64
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets
from IPython.display import HTML, display

from autograder.panel import BLUE, meter
from course.folder import FolderError, pack, restore
from course.progress import Standing, next_up, standings, summary

ZIP_NAME = "komorebi-lessons.zip"


def progress(folder: str | Path = ".") -> HTML:
    """What the saved notebooks in the folder have solved, and what comes next."""
    lessons = standings(Path(folder))
    upcoming = next_up(lessons)
    onward = f"Next: {_link(upcoming)}." if upcoming else "That is the whole course."
    rows = "".join(_row(lesson) for lesson in lessons if lesson.solved or lesson.trouble)
    return HTML(f"<div style='line-height:1.7'><b>{summary(lessons)}</b> {onward}{rows}</div>")


def keep_my_work(folder: str | Path = ".") -> None:
    """Buttons that pack the saved notebooks into a zip to download, and restore such a zip."""
    wide = {"width": "auto"}
    name = ipywidgets.Text(placeholder="Your name, if you are handing in")
    packer = ipywidgets.Button(description="Pack my work", icon="download", layout=wide)
    upload = ipywidgets.FileUpload(accept=".zip", description="Restore a zip", layout=wide)
    said = ipywidgets.HTML()

    def on_pack(_: Any) -> None:
        try:
            encoded = base64.b64encode(pack(Path(folder), name.value)).decode()
        except FolderError as error:
            said.value = escape(str(error))
            return
        said.value = (
            f'<a download="{ZIP_NAME}" href="data:application/zip;base64,{encoded}" '
            f'style="color:{BLUE};text-decoration:underline">Download {ZIP_NAME}</a>'
        )

    def on_upload(_: Any) -> None:
        for file in upload.value:
            try:
                lines = restore(Path(folder), bytes(file.content))
                lines.append("Close and reopen any of these that you have open.")
            except FolderError as error:
                lines = [str(error)]
            said.value = "<br>".join(map(escape, lines))

    packer.on_click(on_pack)
    upload.observe(on_upload, "value")
    box = ipywidgets.VBox([ipywidgets.HBox([name, packer, upload]), said])
    without_widgets = "In a terminal: `komorebi-course pack`, and `komorebi-course restore ZIP`."
    display({**box._repr_mimebundle_(), "text/plain": without_widgets}, raw=True)


def _link(lesson: Standing) -> str:
    return f'<a href="{lesson.name}.ipynb">{escape(lesson.title)}</a>'


def _row(lesson: Standing) -> str:
    count = f"{len(lesson.solved)} of {len(lesson.points)}"
    bar = meter(len(lesson.solved) / len(lesson.points), BLUE, f"{count} solved")
    left = f"still open: {', '.join(lesson.unsolved)}" if lesson.unsolved else "✓ done"
    return f"<div>{bar} {count} · {_link(lesson)} · {left} {escape(lesson.trouble)}</div>"
