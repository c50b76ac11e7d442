"""The frame of our HTML pages, which need no network and run no script."""

from collections.abc import Iterable
from html import escape

from autograder.judging.panel import BLUE, GREY, ORANGE

_STYLE = f"""
:root {{ color-scheme: light dark }}
body {{ font: 16px/1.5 system-ui, sans-serif; }}
body {{ max-width: 56rem; margin: 2rem auto; padding: 0 1rem }}
h2 {{ margin-top: 2.2rem }}
table {{ border-collapse: collapse; width: 100% }}
th, td {{ text-align: left; vertical-align: top; padding: .45rem .8rem .45rem 0 }}
tr {{ border-bottom: 1px solid {GREY}55 }}
td:not(:last-child) {{ white-space: nowrap }}
td:last-child {{ width: 60%; overflow-wrap: anywhere }}
pre {{ white-space: pre-wrap; margin: .2rem 0; font-size: .85rem }}
td p {{ margin: 0 0 .5rem }}
summary {{ cursor: pointer }}
.sides {{ display: grid; grid-template-columns: 1fr 1fr; gap: 1rem; width: min(96vw, 90rem) }}
.sides {{ margin: .5rem 0 1rem calc(50% - min(48vw, 45rem)) }}
.sides div {{ overflow-x: auto }} .sides pre {{ white-space: pre; font-size: .75rem }}
mark {{ background: {BLUE}33; color: inherit }}
.good {{ color: {BLUE} }} .bad {{ color: {ORANGE} }} .quiet {{ color: {GREY} }}
"""


def page(title: str, body: Iterable[str]) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head>\n"
        f"<body><h1>{escape(title)}</h1>\n{''.join(body)}</body></html>\n"
    )


def table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """The cells are HTML already."""
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>\n" for row in rows)
    return f"<table><tr>{head}</tr>\n{body}</table>\n"
