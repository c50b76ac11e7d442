"""Moving a large zip between the browser and the kernel, a piece at a time.

Jupyter drops a websocket message of over 10 MiB, and `FileUpload` sends a file as one message.
Here a script in the page types each request into a hidden text box, and reads the reply from
the box's placeholder. That needs no extension, and no setting on the server.
"""

import base64
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets

from autograder.judging.panel import BLUE
from course.zips import LARGEST_ZIP_BYTES

_PIECE_BYTES = 2**20
_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
_HANDLER = escape(f"({_SCRIPT})(this, {_PIECE_BYTES}); return false")


class Transfer:
    def __init__(self, on_upload: Callable[[bytes], None]) -> None:
        self._on_upload, self._received = on_upload, bytearray()
        self._offered, self._offers = b"", 0
        self._line = ipywidgets.Text(layout={"display": "none"}).add_class("komorebi-line")
        self._line.observe(self._on_request, "value")

    def box(self, *children: ipywidgets.Widget) -> ipywidgets.VBox:
        """The button and the link work only inside this."""
        status = ipywidgets.HTML("<span class='komorebi-status' role='status'></span>")
        return ipywidgets.VBox([*children, status, self._line]).add_class("komorebi-transfer")

    def upload_button(self, label: str) -> ipywidgets.HTML:
        # A zip of data that will not compress is a little larger than its files.
        return ipywidgets.HTML(
            '<button class="jupyter-button widget-button" style="width:auto;margin:0;display:block"'
            ' onclick="this.nextElementSibling.click()">'
            f'<i class="fa fa-upload" aria-hidden="true"></i> {escape(label)}</button>'
            f'<input type="file" accept=".zip" hidden data-largest="{2 * LARGEST_ZIP_BYTES}"'
            f' onchange="{_HANDLER}">'
        )

    def download_link(self, name: str, content: bytes) -> str:
        self._offered, self._offers = content, self._offers + 1
        return (
            f'<a href="#" data-name="{escape(name)}" data-size="{len(content)}" '
            f'data-offer="{self._offers}" onclick="{_HANDLER}" '
            f'style="color:{BLUE};text-decoration:underline">Download {escape(name)}</a>'
        )

    def _on_request(self, change: Any) -> None:
        tag, *request = change.new.split(" ")
        reply = b""
        match request:
            case ["begin"]:
                self._received.clear()
            case ["put", piece]:
                self._received += base64.b64decode(piece)
            case ["end"]:
                content, self._received = bytes(self._received), bytearray()
                self._on_upload(content)
            case ["get", offer, start] if int(offer) == self._offers:
                reply = self._offered[int(start) : int(start) + _PIECE_BYTES]
        self._line.placeholder = f"{tag} {base64.b64encode(reply).decode()}"
