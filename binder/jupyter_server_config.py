"""Show only the student's notebooks, and open at the start page."""

from pathlib import Path

c = get_config()  # noqa: F821
c.ServerApp.root_dir = str(Path.home() / "lessons")
# Binder's image starts `jupyter notebook`, which serves JupyterLab too.
c.JupyterNotebookApp.default_url = c.LabApp.default_url = "/lab/tree/00_start_here.ipynb"
