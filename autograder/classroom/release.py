"""The release that is made from a master, by `init` or by nbgrader's own Generate."""

import logging
from contextlib import chdir
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import ClearSolutions, NbGraderPreprocessor, SaveCells
from nbgrader.utils import find_all_files

from autograder.classroom.cells import record_cells, recorded_sources
from autograder.classroom.folder import SETTINGS, CourseFolder, write_changed
from autograder.classroom.masters import earlier_masters, read_master
from autograder.errors import ClassroomError
from autograder.lessons import notebooks
from autograder.lessons.stubs import has_solution, stub_of


class KeepSkeletons(ClearSolutions):
    """Makes the course's own stubs, which nbgrader cannot: C++, starters and size hints."""

    def preprocess_cell(self, cell: Any, resources: Any, cell_index: int) -> tuple[Any, Any]:
        if notebooks.role_of(cell) == "answer" and has_solution(cell.source):
            cell.source = stub_of(cell.source)
            return cell, resources
        return super().preprocess_cell(cell, resources, cell_index)


class RecordCells(NbGraderPreprocessor):
    """Stands in for SaveCells, which refuses a graded lesson that has gained or lost a cell."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # Generate deletes the release before it runs any step, but after it has made them all.
        generator = getattr(self.parent, "parent", None)
        self._folder: CourseFolder | None = None
        if getattr(generator, "assignments", None):
            self._before_deletion(generator)

    def _before_deletion(self, generator: Any) -> None:
        root = Path(generator.coursedir.root)
        try:
            self._folder = folder = CourseFolder(root)
            for name in {Path(it).name for it in generator.assignments} & {*folder.assignments()}:
                draft_release(folder, name, read_master(folder.notebook("source", name)))
                keep_released_edition(folder, name)
        except ClassroomError as error:
            # nbgrader's command shows only what was logged.
            generator.log.error("%s", error)
            raise NbGraderException(str(error)) from None

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        resources["recorded"] = deepcopy(nb)
        if self._folder:
            name, notebook = (resources["nbgrader"][it] for it in ("assignment", "notebook"))
            with self._folder.gradebook() as gradebook:
                record_cells(gradebook, name, notebook, nb, self._folder.lost(name))
        return nb, resources


RELEASE_STEPS = [
    {ClearSolutions: KeepSkeletons, SaveCells: RecordCells}.get(step, step)
    for step in GenerateAssignment.preprocessors.default()
]


@dataclass(frozen=True)
class Release:
    """Made in memory, so that a master which nbgrader refuses leaves the old release whole."""

    folder: CourseFolder
    name: str
    texts: dict[str, str]
    recorded: dict[str, Any]
    """Each notebook as the gradebook holds it: with stubs, and with hidden tests."""

    def write(self) -> None:
        folder, name = self.folder, self.name
        with folder.gradebook() as gradebook:
            for stem, notebook in self.recorded.items():
                record_cells(gradebook, name, stem, notebook, folder.lost(name))
        source, place = folder.place("source", name), folder.place("release", name)
        others = map(Path, find_all_files(str(source), [*folder.layout.ignore, "*.ipynb"]))
        files = {place / file.relative_to(source): file.read_bytes() for file in others}
        files |= {place / f"{stem}.ipynb": text.encode() for stem, text in self.texts.items()}
        for file, content in files.items():
            write_changed(file, content)
        for file in set(place.rglob("*")) - set(files):
            if file.is_file():
                file.unlink()


def draft_release(folder: CourseFolder, name: str, master: Any) -> Release:
    layout = CourseDirectory(config=folder.config, assignment_id=name, student_id=".")
    quiet = logging.Logger("quiet", logging.CRITICAL)
    generator = GenerateAssignment(layout, config=folder.config, log=quiet)
    exporter = generator.exporter_class(parent=generator, config=generator.config)
    for step in generator.preprocessors:
        exporter.register_preprocessor(step)
    file = folder.notebook("source", name)
    masters = {it: read_master(it) for it in file.parent.glob("[!.]*.ipynb") if it != file}
    texts, recorded = {}, {}
    for path, notebook in {**masters, file: master}.items():
        resources: Any = {
            "unique_key": path.stem,
            "metadata": {"name": path.stem, "path": str(path.parent)},
            "nbgrader": {
                "student": ".",
                "assignment": name,
                "notebook": path.stem,
                "db_url": layout.db_url,
            },
        }
        try:
            with chdir(folder.root):
                texts[path.stem], resources = exporter.from_notebook_node(notebook, resources)
        except Exception as error:
            # Its check of the metadata raises only a summary, while it handles the cause.
            cause = str(error.__context__ or error).partition("\n")[0]
            raise ClassroomError(
                f"nbgrader cannot release {path.name}, so nothing was changed. {cause}"
            ) from None
        if "recorded" not in resources:
            raise ClassroomError(
                f"A folder with a {SETTINGS} needs c.GenerateAssignment.preprocessors = "
                "RELEASE_STEPS in its nbgrader_config.py."
            )
        recorded[path.stem] = resources["recorded"]
    return Release(folder, name, texts, recorded)


def released_edition(folder: CourseFolder, name: str) -> Any | None:
    """The master as it was released, if the instructor has since added or removed cells in it."""
    files = [folder.notebook(step, name) for step in ("release", "source")]
    if not all(file.exists() for file in files):
        return None
    try:
        released, master = map(read_master, files)
    except ClassroomError:
        return None  # A damaged release is about to be made anew.
    if _labels(released).keys() == _labels(master).keys():
        return None
    texts = [cell.source for cell in released.cells]
    if any([it.released for it in kept.cells] == texts for kept in earlier_masters(folder, name)):
        return None  # An upgrade that was cut short has already put that master by.
    with folder.gradebook() as gradebook:
        sources = recorded_sources(gradebook, name)
    for label, cell in _labels(released).items():
        cell.source = sources.get(label, cell.source)
    return released


def keep_released_edition(folder: CourseFolder, name: str) -> None:
    if edition := released_edition(folder, name):
        folder.keep(nbformat.writes(edition).encode(), "source", name)


def _labels(notebook: Any) -> dict[str, Any]:
    marks = ((cell.metadata.get("nbgrader", {}), cell) for cell in notebook.cells)
    return {it["grade_id"]: cell for it, cell in marks if "grade_id" in it}
