"""Writes pages and the profiles for them, and reads a page as a browser without scripts would."""

import html
import re

from summaries import SummaryCase, call, kernel
from traces import span

ODD = ['say "hi"', "=1+1", "</script><b>x", "a,b;c"]
HOSTILE = ["<img src=//x onerror=alert(1)>", '"><i>', "a|b", "`x` *y* _z_ [l](u) \\", "&amp; $body$", "to @here ::b::"]
RCCL = "ncclDevKernel_Generic(ncclDevComm*, channelMasks, ncclWork*)"
UNITS = {"ns": 1, "µs": 10**3, "us": 10**3, "ms": 10**6, "s": 10**9}


def annotation(name, at, length):
    return span(name, at, length, "user_annotation")


def job(ranks, steps, late, kernels=1, slow_step=None):
    """Each step has load_batch, 200 us of kernels, and an all-reduce of 100 us. Rank `late` loads for 600 us longer,
    and in `slow_step` for 5,600."""

    def events(rank):
        at, link = 0, 0
        for step in range(steps):
            delay = 5600 if step == slow_step else 600
            ready = at + 50 + delay * (rank == late)
            yield annotation(f"ProfilerStep#{step}", at, 400 + delay)
            yield annotation("load_batch", at + 1, ready - at - 5)
            work = [(f"gemm{step}", ready + n * 200 / kernels, 200 / kernels) for n in range(kernels)]
            for name, start, length in [*work, (RCCL, ready + 200, at + 350 + delay - ready - 200)]:
                link += 1
                yield call(ready - 3, link)
                yield kernel(name, start, length, correlation=link)
            at += 400 + delay

    return [list(events(rank)) for rank in range(ranks)]


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup)).strip()


class Html:
    def __init__(self, path):
        self.size = path.stat().st_size
        self.text = path.read_text()
        self.sections = dict(re.findall(r"(?s)<section id=([\w-]+)>(.*?)</section>", self.text))
        self.verdict = " ".join(text_of(re.search(r"(?s)<div id=verdict>(.*?)</div>", self.text)[1]).split())
        self.facts = {name: text_of(fact) for name, fact in re.findall(r"<dt>(\w+)<dd>(.*?)</div>", self.text)}

    def rows(self, section, part="tbody"):
        """Each row's texts by heading. A name that opens is given whole."""
        table = self.sections[section].split("<div class=scroller")[1].split("</table>")[0]
        headings = re.findall(r"<th\b[^>]*>([^<]*)", table)
        body = re.sub(r"<summary>.*?</summary>", "", table.partition(f"<{part}>")[2].split("<tfoot>")[0])
        return [
            dict(zip(headings, map(text_of, re.split(r"<td\b[^>]*>", row)[1:]), strict=True))
            for row in body.split("<tr")[1:]
        ]

    def labels(self, section):
        return [text_of(label) for label in re.findall(r"<span class=who>(.*?)</span>", self.sections[section])]

    def command(self):
        return text_of(re.search(r"<pre class=command>(.*?)</pre>", self.text)[1])

    def marks(self, label, lanes="gpu"):
        """The name, start and length of all that these lanes of a row of the timeline have."""
        names = html.unescape(re.search(r"(?s)<pre class=names hidden>(.*?)</pre>", self.text)[1]).split("\n")
        row = re.search(rf'<div class="row band[^>]*><span class=who>{label}\b', self.text)[0]
        found = []
        for lane in re.findall(rf"data-{lanes}-\d+=([\d,]+)", row):
            numbers, end = iter(map(int, lane.split(","))), 0
            for gap, length, name in zip(numbers, numbers, numbers, strict=True):
                found.append((names[name][1:], end + gap, length))
                end += gap + length
        return found


class PageCase(SummaryCase):
    def page(self, *args, name="report.html", **options):
        self.rocmerge(*args, "-o", self.dir / name, **options)
        return self.dir / name

    def html(self, *args, **options):
        return Html(self.page(*args, **options))

    def markdown(self, *args, **options):
        return self.page(*args, name="report.md", **options).read_text()

    def write_hostile(self):
        events = [
            event
            for n, name in enumerate(HOSTILE, 1)
            for event in (annotation(name, 20 * n - 9, 9), span(name, 20 * n, 5), kernel(name, 20 * n, n))
        ]
        return self.write_ranks([events], "in/<u>dir|`'")
