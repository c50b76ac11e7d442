"""The `%%kernel NAME` cell magic."""

import keyword
import sys
from pathlib import Path
from typing import Any

from komorebi_lite.cpp.kernel import CppKernel
from komorebi_lite.cpp.tools import why_unusable


def load_ipython_extension(shell: Any) -> None:
    from IPython.core.error import UsageError

    def kernel(line: str, cell: str) -> None:
        """Make the C++ in this cell a kernel, under a Python name: `%%kernel my_reader`.

        It is compiled when a program that holds it is loaded.
        """
        name = line.strip()
        if not name.isidentifier() or keyword.iskeyword(name):
            raise UsageError("%%kernel takes one Python name, as in: %%kernel my_reader")
        # A comment stands for the magic's own line, so that lines are numbered as in the cell.
        text = f"// {name}\n{cell}"
        origin = shell.compile.cache(text, shell.execution_count - 1)
        shell.user_ns[name] = CppKernel(text.encode(), Path(f"{name}.cpp"), origin)
        # No error, since the kernel can still be saved for a card.
        if why := why_unusable():
            print(why, file=sys.stderr)

    shell.register_magic_function(kernel, "cell")
