"""Writes the web pages and the PDF that tests show, from the demo corpus."""

import random
import textwrap
from html import escape

from PIL import Image

from gazerig.fixtures import DEMO_CORPUS
from gazerig.storage.corpus import read_corpus

HEBREW = [
    "כלבי הים נחים על שרטונות החול בשעת השפל, ושבים אל המים כאשר הגאות עולה ומכסה את החוף כולו.",
    "החוקרים סופרים אותם בכל קיץ ממטוס קטן, ומשווים את המספרים למה שנמצא בשנים הקודמות.",
    "הגורים נולדים בתחילת הקיץ, ויודעים לשחות כבר ביום הראשון לחייהם לצד אמותיהם.",
    "בחורף הם יוצאים אל הים הפתוח, צוללים לעומק רב ומחפשים דגים ליד הקרקעית.",
]
STYLE = """<style>
body { margin: 0; font: 22px/1.8 "DejaVu Sans"; color: #222 }
header { position: fixed; top: 0; left: 0; right: 0; height: 70px; padding: 0 60px; line-height: 70px }
header { background: #17365d; color: #fff }
header a { color: #fff; margin: 0 20px }
main { max-width: 900px; margin: 110px auto 60px }
h1, h3 { line-height: 1.5 } h3 { margin: 30px 0 0 } cite { color: #176d2c }
</style>"""
HEADER = '<header>The Coast Gazette <a href="article.html">Seals</a> <a href="results.html">Search results</a></header>'


def page(title, body, attributes=""):
    return (
        f"<!doctype html><html {attributes}><title>{escape(title)}</title>{STYLE}<body>{body}</body></html>"
    )


def paragraphs(documents):
    return [part for document in documents for part in document.text.split("\n") if part.strip()]


def article(documents):
    first, *others = (f"<p>{escape(text)}</p>" for text in paragraphs(documents))
    picture = '<img src="coast.png" alt="The coast" width="600" height="240">'
    link = '<p>There is <a href="results.html">more to read about this</a> elsewhere.</p>'
    main = f"<h1>{escape(documents[0].title)}</h1>{first}{picture}{link}{''.join(others)}"
    return page(documents[0].title, f"{HEADER}<main>{main}</main>")


def write_pages(folder):
    corpus = read_corpus(DEMO_CORPUS)
    Image.linear_gradient("L").save(folder / "coast.png")
    results = "".join(
        f'<div class="result"><h3><a href="text-{number}.html">{escape(each.title)}</a></h3>'
        f"<cite>gazette/{number}</cite><div>{escape(textwrap.shorten(each.text, 150, placeholder=''))}</div></div>"
        for number, each in enumerate(corpus[::7][:10])
    )
    hebrew = "".join(f"<p>{' '.join(random.Random(seed).sample(HEBREW, 4))}</p>" for seed in range(10))
    long = " ".join(paragraphs(corpus)).split()[:10_000]
    pages = {
        "article": article(corpus[:3]),
        "results": page("Results", f"{HEADER}<main>{results}</main>"),
        "hebrew": page("כלבי ים", f"<main><h1>כלבי הים בחוף</h1>{hebrew}</main>", 'dir="rtl" lang="he"'),
        "long": page(
            "Long",
            "<main>" + "".join(f"<p>{escape(' '.join(long[at : at + 100]))}" for at in range(0, 10_000, 100)),
        ),
    } | {f"text-{number}": article([each]) for number, each in enumerate(corpus[::7][:10])}
    for name, text in pages.items():
        (folder / f"{name}.html").write_text(text, encoding="utf-8")
    (folder / "paper.txt").write_text(
        " ".join(write_paper(folder / "paper.pdf", corpus[:8])), encoding="utf-8"
    )


def write_paper(path, documents):
    """Two sheets of two columns, whose lines are stored in a shuffled order. Returns the lines as they are read."""
    import matplotlib as mpl
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    lines = [line for text in paragraphs(documents) for line in (*textwrap.wrap(text, 44), "")]
    read = []
    with mpl.rc_context({"pdf.fonttype": 42, "text.parse_math": False}), PdfPages(path) as pdf:
        for sheet in range(2):
            placed = [(0.3, 0.93, "Notes on the natural history of coasts", 14)] * (not sheet)
            placed += [
                (0.08 + 0.45 * column, 0.88 - 0.02 * row, lines.pop(0), 9)
                for column in (0, 1)
                for row in range(40)
            ]
            placed.append((0.49, 0.03, str(sheet + 1), 9))
            read += [text for _, _, text, _ in placed]
            figure = Figure((8.27, 11.69))
            for x, y, text, size in random.Random(sheet).sample(placed, len(placed)):
                figure.text(x, y, text, size=size)
            figure.text(0.1, 0.06, "Invisible ink", color="white")
            figure.text(0.02, 0.4, "A stamp in the margin", rotation=90)
            pdf.savefig(figure)
    return read
