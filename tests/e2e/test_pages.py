"""The HTML and Markdown reports."""

import html
import re
import unittest

from browser import CHROMIUM, Browser
from summaries import SummaryCase, call, kernel
from traces import RECORDED, span

ODD = ['say "hi"', "=1+1", "</script><b>x", "a,b;c"]
HOSTILE = ["<img src=//x onerror=alert(1)>", '"><i>', "a|b", "`x` *y* _z_ [l](u) \\", "&amp; $body$", "to @here ::b::"]


class Page(SummaryCase):
    def page(self, *args, name="report.html", status=0):
        self.rocmerge(*args, "-o", name, status=status)
        return self.dir / name

    def write_hostile(self):
        events = [
            event for n, name in enumerate(HOSTILE, 1) for event in (span(name, 10 * n, 5), kernel(name, 10 * n, n))
        ]
        return self.write_ranks([events], "in/<u>dir|`")


@unittest.skipUnless(CHROMIUM, "Chromium is not installed")
class InChromium(Page):
    def setUp(self):
        super().setUp()
        self.browser = Browser()
        self.addCleanup(self.browser.close)

    def assert_was_quiet(self):
        """No error, and no request but for the page itself."""
        for method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.assertEqual(self.browser.reported(method), [])
        requests = [each["request"]["url"] for each in self.browser.reported("Network.requestWillBeSent")]
        self.assertEqual(
            [url for url in requests if not url.startswith("data:")], [self.browser.evaluate("location.href")]
        )

    def test_shows_sorts_and_searches(self):
        browser, folder = self.browser, RECORDED / "ddp4-straggler"
        kernels = self.summary("kernels", folder)
        operators = self.summary("ops", folder)
        browser.open(self.page(folder))
        self.assertEqual(
            browser.texts("h2"),
            [
                "Findings",
                "Timeline",
                "Time by rank",
                "Ranks 4 rows",
                f"Kernels {len(kernels)} rows",
                f"Operators {len(operators)} rows",
            ],
        )
        self.assertEqual(browser.texts("#timeline .alarm .who"), ["rank 2"])
        calls = "#kernels tbody td:nth-child(2)"
        self.assertEqual(browser.texts(calls), kernels["Calls"])
        for descends in (True, False):
            browser.click("#kernels th:nth-child(2)")
            self.assertEqual(browser.texts(calls), sorted(kernels["Calls"], key=int, reverse=descends))
        browser.click("#operators th:nth-child(3)")
        busiest = max(operators.rows, key=lambda row: int(row["SelfCpuNs"]))
        self.assertEqual(browser.texts("#operators tbody .name")[0], busiest["Name"])
        browser.click("#kernels .search")
        browser.send("Input.insertText", text="AT::NATIVE reduce")
        wanted = [name for name in kernels["Name"] if "at::native" in name and "reduce" in name.lower()]
        self.assertEqual(len(browser.texts(calls)), len(wanted))
        browser.click("#kernels tbody tr:not([hidden]) .name")
        self.assertIn(browser.texts("#kernels .name.open")[0], wanted)
        self.assert_was_quiet()

    def test_names_stay_text(self):
        for folder, names in [(RECORDED / "odd-names", ODD), (self.write_hostile(), HOSTILE)]:
            self.browser.open(self.page(folder))
            self.assertLessEqual(set(names), set(self.browser.texts("#operators .name")))
            self.assertEqual(self.browser.evaluate("document.querySelectorAll('td *, img, u').length"), 0)
            self.assert_was_quiet()

    def test_the_timeline_in_light_and_dark(self):
        events = [kernel("k", 1, 100), kernel("ncclKernel", 51, 150), kernel("c", 301, 100, "gpu_memcpy")]
        page, grounds = self.page(self.write_ranks([events])), set()
        pixel = "[...document.querySelector('canvas').getContext('2d').getImageData({}, 12, 1, 1).data]"
        style = "getComputedStyle(document.querySelector('{}')).backgroundColor"
        for scheme in ("light", "dark"):
            self.browser.open(page, scheme)
            for x, activity in [(75, "compute"), (150, "collective"), (350, "copy")]:
                legend = re.findall(r"\d+", self.browser.evaluate(style.format(f".legend .{activity}")))
                self.assertEqual(self.browser.evaluate(pixel.format(x)), [*map(int, legend), 255], activity)
            self.assertEqual(self.browser.evaluate(pixel.format(250))[3], 0)
            grounds.add(self.browser.evaluate(style.format("body")))
        self.assertEqual(len(grounds), 2)
        widths = self.browser.evaluate("[...document.querySelectorAll('#split .track i')].map(i => i.style.width)")
        self.assertEqual(widths, ["25%"] * 3)


class Html(Page):
    def test_stays_under_2_mb_and_sums_the_rest(self):
        def events(rank):
            names = [f"{rank}.{n} " + '"<' * 900 for n in range(4)]
            return [
                e
                for n, name in enumerate(names, 1)
                for e in (span(name, 9 * n, 5), call(9 * n, n), kernel(name, 9 * n, 2, correlation=n))
            ]

        self.write_ranks(map(events, range(1100)))
        self.write("hosts.csv", "file,host\n*," + "<" * 300 + "\n")
        page = self.page("in", "--sources", "hosts.csv", "--by", "source").read_text()
        self.assertLess(len(page.encode()), 2_000_000)
        self.assertIn("The first 256 of 1100 sources are drawn", page)
        table = page[page.index("id=kernels") : page.index("id=operators")]
        self.assertIn("more rows)", table)
        self.assertEqual(sum(map(int, re.findall(r"<tr><td class=name[^>]*>[^<]*</td><td data-v=(\d+)", table))), 4400)

    def test_the_baselines_differences_lead(self):
        self.write_ranks([[kernel("gemm", 1, 12), kernel("fresh", 20, 1)]], "now")
        self.write_ranks([[kernel("gemm", 1, 10), kernel("gone", 20, 5)]], "old")
        for name in ("report.html", "report.md"):
            page = self.page("now", "--baseline", "old", "--max-regression", "10", name=name, status=3).read_text()
            self.assertRegex(page, r"(?s)regression.*Kernels.*gemm.*\+20\.0%.*regressed.*new.*vanished.*Ranks")

    def test_the_same_bytes_from_anywhere(self):
        page = self.page(RECORDED / "ddp4").read_bytes()
        self.assertEqual(self.rocmerge(".", "-f", "html", "-j", "3", cwd=RECORDED / "ddp4").stdout, page)


class Markdown(Page):
    def test_findings_come_first(self):
        page = self.page(RECORDED / "ddp4-no-gpu-records", name="report.md").read_text()
        self.assertEqual(re.findall(r"(?m)^### (.*)", page), ["Findings", "Ranks", "Kernels", "Operators"])
        self.assertRegex(page, r"### Findings\n\n- \*\*Warning\*\* `no-gpu-records`: rank 1")
        self.assertLess(len(page.splitlines()), 60)

    def test_one_summary_has_all_its_rows(self):
        page = self.page(RECORDED / "ddp4", "--summary=ops", name="ops.md").read_text()
        self.assertEqual(re.findall(r"(?m)^### (.*)", page), ["Findings", "Operators"])
        self.assertEqual(page.count("\n| "), len(self.summary("ops", RECORDED / "ddp4")) + 1)

    def test_names_stay_text(self):
        page = self.page(self.write_hostile(), "--summary", name="report.md").read_text()
        heading, _, *rows = [re.split(r"(?<!\\)\|", line) for line in page.splitlines() if line.startswith("|")]
        self.assertEqual({len(row) for row in rows}, {len(heading)})
        found = []
        for cell in (row[1].strip() for row in rows):
            plain, escaped = re.fullmatch(r"`([^`]*)`|<code>((?:\\.|[^\\<`*\[])*)</code>", cell).groups()
            found.append(plain or html.unescape(re.sub(r"\\(.)", r"\1", escaped)))
        self.assertCountEqual(found, HOSTILE)
