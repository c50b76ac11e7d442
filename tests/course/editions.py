"""A student's notebooks to edit and damage, and a course whose lesson 9 has moved on."""

import json
import shutil
from contextlib import contextmanager
from dataclasses import replace

import nbformat
import pytest
from nbclient import NotebookClient

from autograder.lessons import notebooks
from autograder.lessons.catalog import Lesson
from autograder.matching.reference import Reference
from course import COURSE, NOTEBOOKS, updating, work

LESSON = "09_partitions"
FILE = f"{LESSON}.ipynb"
GAINED = """# %% [markdown]
# ### Exercise 0 · Predict: the smallest share
#
# How many items does the rank with the fewest get?

# %%
7 // 2


# %% answer="partition-smallest"
def smallest(items, count):
    # BEGIN SOLUTION
    return items // count
    # END SOLUTION


# %% points=1
check("partition-smallest", smallest)

"""


def fresh(lesson=LESSON):
    return json.loads((NOTEBOOKS / f"{lesson}.ipynb").read_bytes())


def cell(notebook, id):
    return next(it for it in notebook["cells"] if it.get("id") == id)


def texts(notebook):
    return ["".join(it["source"]) for it in notebook["cells"]]


def as_bytes(notebook):
    return json.dumps(notebook, indent=1, sort_keys=True).encode()


def run(notebook, folder):
    node = nbformat.reads(json.dumps(notebook), 4)
    resources = {"metadata": {"path": str(folder)}}
    NotebookClient(node, resources=resources, store_widget_state=False).execute()
    return json.loads(nbformat.writes(node))


def next_edition(folder, without="partition-party"):
    """Lesson 9 with an exercise gained above the others, one lost, and new words and stubs."""
    source = shutil.copytree(COURSE.lessons[LESSON].folder, folder / LESSON)
    cells = (source / "lesson.py").read_text(encoding="utf-8").split("# %%")
    lost = next(at for at, text in enumerate(cells) if f'answer="{without}"' in text)
    del cells[lost - 1 : lost + 3]
    cells.insert(3, GAINED.removeprefix("# %%"))
    text = "# %%".join(cells).replace(" fair ", " even ").replace("# STARTER\n", "# STARTER\n# 0\n")
    (source / "lesson.py").write_text(text.replace("import numpy", "import os\nimport numpy", 1))
    lesson = Lesson(source)
    return Reference(
        LESSON, notebooks.student(replace(COURSE, version="9.0"), lesson), lesson.handed_out
    )


@contextmanager
def installed(reference, folder):
    (folder / FILE).write_text(nbformat.writes(reference.notebook), encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(work.references(), LESSON, reference)
        patch.setattr(updating, "COURSE", replace(COURSE, version=reference.version))
        patch.setattr(updating, "_fresh", _fresh_from(folder, updating._fresh))
        yield


def _fresh_from(folder, others):
    return lambda name: (folder / FILE).read_bytes() if name == LESSON else others(name)
