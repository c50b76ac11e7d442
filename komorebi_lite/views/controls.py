"""Sliders and menus over a picture."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

from komorebi_lite.engine.faults import KomorebiError
from komorebi_lite.views.drawing import WIDTH, Drawing, Picture

_WITHOUT_WIDGETS = "Run this cell to get the controls for the picture below."


class Explorer:
    """Controls and the picture that they set. A cell's last line shows both.

    The picture is an ordinary output, replaced at each move. So a saved notebook holds just the
    last one, and shows it where widgets cannot run.
    """

    def __init__(
        self,
        draw: Callable[..., Picture],
        choices: Mapping[str, range | list[Any]],
        chosen: Mapping[str, Any],
        playable: bool = False,
    ) -> None:
        self._draw, self._choices, self._playable = draw, choices, playable
        self._chosen = dict(chosen)
        self._outputs: list[Any] = []
        self.picture = self.at()
        """The picture now shown."""

    def __repr__(self) -> str:
        return self.picture.alt

    def at(self, **settings: Any) -> Picture:
        """The static picture for some setting of the controls: `stepper(event).at(step=12)`."""
        picture = self._draw(**self._chosen | settings)
        if not isinstance(picture, Picture):
            raise TypeError(f"the function must return a view's picture, not {picture!r}")
        return picture

    @cached_property
    def controls(self) -> dict[str, Any]:
        """The widgets by name."""
        import ipywidgets

        made = {}
        for name, choices in self._choices.items():
            shared = {"description": name.replace("_", " "), "style": {"description_width": "auto"}}
            index = choices.index(self._chosen[name])
            if self._playable:
                last = len(choices) - 1
                made[name] = ipywidgets.IntSlider(index, 0, last, layout={"flex": "1"}, **shared)
            else:
                sliding = isinstance(choices, range)
                kind = ipywidgets.SelectionSlider if sliding else ipywidgets.Dropdown
                extra = {"continuous_update": False} if sliding else {}
                options = [(str(choice), place) for place, choice in enumerate(choices)]
                made[name] = kind(options=options, value=index, **shared, **extra)
            made[name].observe(self._redraw, "value")
        return made

    def _redraw(self, change: object) -> None:
        self._chosen = {name: self._choices[name][w.value] for name, w in self.controls.items()}
        try:
            self.picture = self.at()
        except Exception as error:
            # JupyterLab would put the error in a log that nobody has open.
            kind = "The card refuses this" if isinstance(error, KomorebiError) else "No picture"
            drawing = Drawing(f"{kind}: {type(error).__name__}")
            for line in [*str(error).splitlines(), *getattr(error, "__notes__", [])]:
                drawing.paragraph(line)
            self.picture = drawing.finish(str(error))
        for output in self._outputs:
            output.update(self.picture)

    def _ipython_display_(self) -> None:
        import ipywidgets
        from IPython.display import display

        row = list(self.controls.values())
        if self._playable:
            row = [*_transport(row[0]), *row]
        box = ipywidgets.HBox(row, layout={"flex_flow": "row wrap", "max_width": f"{WIDTH}px"})
        display(box._repr_mimebundle_() | {"text/plain": _WITHOUT_WIDGETS}, raw=True)
        self._outputs.append(display(self.picture, display_id=True))


def _transport(slider: Any) -> list[Any]:
    """Play, back and forward for a slider."""
    import ipywidgets

    def button(name: str, by: int) -> Any:
        made = ipywidgets.Button(description=name, layout={"width": "64px"})
        made.on_click(lambda _: setattr(slider, "value", slider.value + by))
        return made

    play = ipywidgets.Play(value=slider.value, max=slider.max, interval=500, show_repeat=False)
    ipywidgets.jslink((play, "value"), (slider, "value"))
    return [play, button("Back", -1), button("Next", 1)]


def explore(function: Callable[..., Picture], **controls: Iterable[Any]) -> Explorer:
    """Controls over a function that returns a picture: `explore(draw, pages=range(1, 9))`.

    A range makes a slider and a list a menu. Each starts at the function's default for that
    argument if it is among the choices, or else at the first.
    """
    parameters = inspect.signature(function).parameters
    choices: dict[str, range | list[Any]] = {}
    chosen = {}
    for name, given in controls.items():
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise TypeError(f"{name}={given!r}: a control is a range or a list of choices")
        choices[name] = given if isinstance(given, range) else list(given)
        if not 0 < len(choices[name]) <= 2000:
            raise ValueError(f"{name} has {len(choices[name]):,} choices: give 1 to 2,000")
        default = parameters[name].default if name in parameters else inspect.Parameter.empty
        chosen[name] = default if default in list(choices[name]) else choices[name][0]
    return Explorer(function, choices, chosen)
