"""What holds for every picture, whatever it shows."""

import base64
import json
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import komorebi_lite as km
from komorebi_lite import views

MISPLACED_TEXT = """svg => {
    const sheet = svg.getBoundingClientRect(), found = [];
    const texts = [...svg.querySelectorAll("text")]
        .map(text => [text.textContent, text.getBoundingClientRect()]);
    for (const shape of svg.querySelectorAll("text, rect, image, polygon, circle")) {
        const b = shape.getBoundingClientRect();
        if (b.left < sheet.left || b.right > sheet.right || b.bottom > sheet.bottom)
            found.push("cut off: " + shape.outerHTML.slice(0, 200));
    }
    texts.forEach(([words, a], index) => texts.slice(0, index).forEach(([others, b]) => {
        const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        if (across > 0.5 && down > 2) found.push(`overlap: ${words} and ${others}`);
    }));
    return found;
}"""


def test_every_picture_is_plain_svg_that_needs_nothing_else(gallery):
    shapes = {"svg", "title", "style", "rect", "text", "polyline", "polygon", "circle", "image"}
    for name, picture in gallery.items():
        for element in ElementTree.fromstring(picture.svg).iter():
            assert element.tag.partition("}")[2] in shapes, name
            assert element.get("href", "data:").startswith("data:"), name
            assert not {"nan", "inf"} & set(element.attrib.values()), name
            assert not element.get("width", "").startswith("-"), name


def test_a_name_with_markup_shows_as_text():
    name = '<b onclick="x">&amp;</b>'
    picture, tags = views.bars({name: 1, "bell\a": 2}), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(picture._repr_mimebundle_()["text/html"])
    [(tag, attributes)] = tags
    assert name in ElementTree.fromstring(picture.svg).itertext()
    assert (tag, attributes["alt"]) == ("img", picture.alt)
    assert base64.b64decode(attributes["src"].partition(",")[2]).decode() == picture.svg


def test_no_view_adds_a_megabyte_to_a_notebook(runs, gallery):
    assert runs.naive.trace.count("tile_products") == 4096
    pictures = [*gallery.values(), views.stepper(runs.naive).at(step=30_000)]
    assert max(len(json.dumps(p._repr_mimebundle_())) for p in pictures) < 1_000_000


def test_drawing_loads_neither_matplotlib_nor_widgets():
    script = "import sys, komorebi_lite as km; km.views.tiling(64, 64, 64); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"matplotlib", "ipywidgets", "IPython"} & set(loaded)


def test_a_saved_picture_is_its_svg(tmp_path):
    picture = views.bars({"µ × é": 1})
    picture.save(tmp_path / "bars.svg")
    assert (tmp_path / "bars.svg").read_text(encoding="utf-8") == picture.svg
    with pytest.raises(ValueError, match=r"\.svg"):
        picture.save(tmp_path / "bars.png")


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: views.timeline(3), "holds no trace"),
        (lambda: views.timeline(km.KomorebiError("before any run")), "holds no trace"),
        (lambda: views.bars({}), "1 to 200"),
        (lambda: views.lines({"a": ([1, 2], [1])}), "2 xs but 1 ys"),
        (lambda: views.lines({"a": ([1], [0])}, log="y"), "above 0"),
        (lambda: views.histogram({"a": [np.nan]}), "no finite value"),
        (lambda: views.matrices({"a": np.ones((2, 2, 2))}), "rows and columns"),
        (lambda: views.matrices({"a": np.ones((2, 2))}, {"a": (2, 0)}), "outside 2 x 2"),
        (lambda: views.product(np.ones((2, 3)), np.ones((2, 3)), 0, 0), "3 columns but"),
        (lambda: views.tile(np.ones((4, 4))), "32 x 32"),
        (lambda: views.tiles((64, 64), marks={"a": [4]}), "0 to 3"),
        (lambda: views.tiles((10**9, 10**9)), "too many"),
        (lambda: views.card(groups={"a": (119, 2)}), "0 to 119"),
        (lambda: views.banks(8, pages=[8]), "no page 8"),
        (lambda: views.ring(2, 0, 2, 1), "cannot have"),
        (lambda: views.number(1, "int32"), "not 'int32'"),
        (lambda: views.fidelity(0, 1), "zero"),
        (lambda: views.explore(lambda n: n, n=range(3)), "must return a view"),
        (lambda: views.explore(lambda n: n, n=3), "range or a list"),
    ],
)
def test_bad_input_is_refused_with_its_cause(draw, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        draw()


@pytest.mark.slow
def test_in_a_browser_no_text_overlaps_and_nothing_is_cut_off(browser, gallery):
    page, found = browser.new_page(), {}
    for name, picture in gallery.items():
        page.set_content(picture.svg)
        found[name] = page.eval_on_selector("svg", MISPLACED_TEXT)
    assert {name: faults for name, faults in found.items() if faults} == {}


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "light_paper"), [("light", True), ("dark", False)])
def test_paper_and_ink_follow_the_page(browser, scheme, light_paper):
    page = browser.new_page(color_scheme=scheme)
    page.set_content(views.bars({"a": 1}).svg)
    red_of = "shape => +getComputedStyle(shape).fill.match(/\\d+/)[0]"
    paper, ink = (page.eval_on_selector(tag, red_of) for tag in ("rect", "text"))
    assert (paper > 200, ink < 50) == (light_paper, light_paper)
    assert abs(paper - ink) > 180
