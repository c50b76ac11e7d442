"""An IPython shell that collects a cell's outputs, up to a limit, with no kernel around it."""

import base64
import io
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

TEXT_CHARACTERS = 20_000
PICTURE_CHARACTERS = 500_000


class Outputs(io.TextIOBase):
    """A cell's outputs as plain text and PNG pictures, which are safe to show to an instructor."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self.begin()

    def begin(self) -> None:
        self.text, self.was_cut = "", False
        self.pictures: list[str] = []

    def write(self, text: str) -> int:
        room = TEXT_CHARACTERS - len(self.text)
        self.was_cut |= len(text) > room
        self.text += text[:room]
        return len(text)

    def show(self, bundle: dict[str, Any]) -> None:
        png = bundle.get("image/png", "")
        png = base64.b64encode(png).decode() if isinstance(png, bytes) else png
        if png and sum(map(len, self.pictures)) + len(png) <= PICTURE_CHARACTERS:
            self.pictures.append(png)
        elif bundle:
            self.write(f"{bundle.get('text/plain', '')}\n")


OUTPUTS = Outputs()


class _Publisher(DisplayPublisher):
    def publish(self, data: Any, *_: Any, **__: Any) -> None:
        OUTPUTS.show(data)


class _Result(DisplayHook):
    def write_output_prompt(self) -> None:
        """A notebook has no prompt in its output."""

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        OUTPUTS.show(format_dict)


class GradingShell(InteractiveShell):
    _before_statement: Callable[[], bool]

    def run(self, text: str, before_statement: Callable[[], bool]) -> BaseException | None:
        """Run the top-level statements for which the callback is true, and give the error."""
        self._before_statement = before_statement
        with redirect_stdout(OUTPUTS), redirect_stderr(OUTPUTS):
            result = self.run_cell(text, store_history=True)
        return result.error_before_exec or result.error_in_exec

    async def run_code(self, code_obj: Any, result: Any = None, *, async_: bool = False) -> bool:
        if not self._before_statement():
            return False
        return await super().run_code(code_obj, result, async_=async_)

    def showtraceback(self, *_: Any, **__: Any) -> None:
        """The caller reports the error in a line, since IPython's own account is slow to make."""

    def enable_gui(self, gui: Any = None) -> None:
        """`%matplotlib` asks for an event loop, and there is no window to serve."""


def grading_shell() -> GradingShell:
    config = Config({"HistoryManager": {"enabled": False}})
    shell = GradingShell.instance(
        config=config, display_pub_class=_Publisher, displayhook_class=_Result
    )
    assert shell.display_formatter
    shell.display_formatter.active_types = ["text/plain", "image/png"]
    return shell
