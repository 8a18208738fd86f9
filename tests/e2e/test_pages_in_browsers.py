"""How the HTML report behaves. A browser is slow to start, so each has one test, which runs every check."""

import itertools
import re
import shlex
import unittest

from browser import CHROMIUM, FIREFOX, HEIGHT, Chromium, Firefox
from pages import HOSTILE, ODD, UNITS, PageCase, job
from summaries import kernel
from support import SANITIZED
from traces import RECORDED

LOADER = RECORDED / "tp2-dp2-slow-loader"
FOCUSABLE = "a, button, input, select, summary, [tabindex]"


@unittest.skipIf(SANITIZED, "a browser finds nothing more in this build")
class InBrowsers(PageCase):
    @unittest.skipUnless(CHROMIUM, "Chromium is not installed")
    def test_chromium(self):
        self.run_checks(Chromium(), ("check_", "emulate_"))

    @unittest.skipUnless(FIREFOX, "Firefox is not installed")
    def test_firefox(self):
        self.run_checks(Firefox(), "check_")

    def run_checks(self, browser, prefixes):
        self.addCleanup(browser.close)
        browser.start()
        self.browser, self.loader = browser, self.page(LOADER, name="loader.html")
        for name in dir(self):
            if name.startswith(prefixes):
                with self.subTest(name):
                    getattr(self, name)(browser)
                    self.assert_was_quiet()

    def assert_was_quiet(self):
        """No error, and no request but for the page itself."""
        self.assertEqual(self.browser.complaints(), [])
        own = self.browser.evaluate("location.href")
        self.assertEqual([url for url in self.browser.requests() if url != own and not url.startswith("data:")], [])

    def assert_apart(self, selector):
        boxes = self.browser.boxes(selector)
        self.assertGreater(len(boxes), 1, selector)
        self.assertEqual([a for a, b in itertools.pairwise(boxes) if a["right"] > b["left"]], [], selector)

    def focus(self, selector):
        self.browser.evaluate(f"document.querySelector('{selector}').focus()")

    def window(self):
        """That of the command, in nanoseconds."""
        ends = re.findall(r"([\d.]+)(\w+)", self.browser.texts(".command span")[0])
        return [round(float(number) * UNITS[unit]) for number, unit in ends]

    def check_the_first_screen(self, browser):
        for width in 1280, 390:
            browser.open(self.loader, width)
            self.assertRegex(browser.texts(".headline")[0], "rank 3.*load_batch")
            self.assertLess(browser.boxes(".headline")[0]["bottom"], HEIGHT / 3)
            self.assertLessEqual(browser.evaluate("document.documentElement.scrollWidth"), width)
        self.assert_apart(".axis span")
        self.assert_apart(".plot text[y='100%']")
        for table in "#causes", "#kernels", "#ops":
            for box in browser.boxes(f"{table} tbody tr:first-child :is(.name, td:nth-child(-n+3))"):
                self.assertLessEqual(box["right"], 390, table)

    def check_sorting_and_searching(self, browser):
        kernels = self.summary("kernels", LOADER)
        browser.open(self.loader)
        self.assertEqual(browser.texts("#kernels output"), [f"10 of {len(kernels)} rows"])
        browser.click("#kernels .tools button")
        calls = "#kernels tbody td:nth-child(4)"
        self.assertEqual(browser.texts(calls), kernels["Calls"])
        for descends in True, False:
            browser.click("#kernels th:nth-child(4) button")
            self.assertEqual(browser.texts(calls), sorted(kernels["Calls"], key=int, reverse=descends))
        browser.click("#ops th:nth-child(5) button")
        busiest = max(self.summary("ops", LOADER).rows, key=lambda row: int(row["SelfCpuNs"]))
        self.assertEqual(browser.texts("#ops tbody .name")[0], busiest["Name"])

        displayed = next(name for name in browser.texts("#kernels summary") if "…" in name and "<" in name)
        in_full = sum("at::native" in name and "reduce" in name.lower() for name in kernels["Name"])
        for words, count in ("AT::NATIVE reduce", in_full), (displayed, 1), ("absent", 0):
            browser.evaluate("document.querySelector('#kernels input').select()")
            self.focus("#kernels input")
            browser.press(*words)
            self.assertEqual(len(browser.texts(calls)), count, words)
            self.assertRegex(
                browser.texts("#kernels output")[0], f"^{count} of {len(kernels)}" if count else "No match"
            )

    def check_a_search_tells_of_rows_left_out(self, browser):
        browser.open(self.page(LOADER, "--top", "3"))
        self.focus("#kernels input")
        browser.press(*"absent")
        left_out = len(self.summary("kernels", LOADER)) - 3
        self.assertRegex(
            browser.texts("#kernels output")[0], f"No match; .* {left_out} more rows, which cannot be searched"
        )

    def check_a_name_opens_and_copies_whole(self, browser):
        name = "void space::" + "long_" * 30 + "kernel<int>(float*, int)"
        browser.open(self.page(self.write_ranks([[kernel(name, 1, 5)]] * 2, "long"), "--by", "source"))
        self.focus("#kernels tr:nth-child(2) summary")
        browser.press("Enter")
        self.assertEqual(browser.texts("#kernels [open] p"), [name])
        browser.click("#kernels [open] p", times=3, down=8)
        self.assertEqual(browser.evaluate("String(getSelection()).trim()"), name)

    def check_the_keyboard_reaches_everything(self, browser):
        browser.open(self.page(self.write_ranks(job(2, 3, late=1), "small")))
        count = len(browser.each(FOCUSABLE, "(e.onkeyup = (event) => { event.target.wasReached = true; }, 0)"))
        browser.press(*["Tab"] * count)
        self.assertEqual(browser.texts(FOCUSABLE), browser.each(FOCUSABLE, "e.wasReached && e.textContent.trim()"))
        clickable = "[...document.querySelectorAll('*')].filter(e => e.onclick && !e.matches('button, :has(button)'))"
        self.assertEqual(
            browser.evaluate(f"{clickable}.map(e => e.matches('.map'))"), [True], "the list of steps is for it"
        )
        self.focus(".zooms")
        browser.press("ArrowDown", "ArrowDown", ".")
        self.assertEqual(browser.texts(".readout"), ["rank 0: 200 µs, from 1.050 msgemm1"])
        browser.press("Enter")
        self.assertEqual(self.window(), [1_010_000, 1_290_000])
        browser.press("Home", "+", "ArrowRight")
        self.assertEqual(self.window(), [1_050_000, 2_550_000])
        self.focus("#timeline select")
        browser.press("ArrowDown")
        self.assertEqual(self.window(), [0, 1_040_000])

    def check_the_command_cuts_out_what_is_in_view(self, browser):
        browser.open(self.page(self.write_ranks(job(2, 8, late=1), "my job")))
        browser.click(".map tr:last-child td:nth-child(5)")
        self.assertEqual(self.window(), [2_980_000, 4_020_000])
        browser.drag(".band .track", -round(browser.boxes(".band .track")[0]["width"] / 4))
        self.assertAlmostEqual(self.window()[0], 3_240_000, delta=3000)
        self.rocmerge(*shlex.split(browser.texts(".command code")[0])[1:])
        names = [name for name in self.timeline("cut.pftrace").names("kernel") if "gemm" in name]
        self.assertEqual(names, ["gemm3", "gemm4", "gemm3"])

    def check_names_stay_text(self, browser):
        for folder, names in (RECORDED / "odd-names", ODD), (self.write_hostile(), HOSTILE):
            browser.open(self.page(folder))
            self.assertLessEqual(
                set(names),
                set(browser.evaluate("[...document.querySelectorAll('#ops .name')].map(e => e.textContent)")),
            )
            self.assertEqual(
                browser.evaluate("document.querySelectorAll('.name :is(b, i), .names *, img, u').length"), 0
            )
            self.assert_was_quiet()
        self.focus(".zooms")
        browser.press("ArrowDown", "ArrowDown")
        for name in HOSTILE:
            self.assertEqual(browser.texts(".readout code"), [name])
            browser.press(".")

    def emulate_one_colour_for_each_cause(self, browser):
        events = [kernel("k", 0, 100), kernel("ncclKernel", 50, 150), kernel("c", 300, 100, "gpu_memcpy")]
        page, grounds = self.page(self.write_ranks([events], "colours")), set()
        for scheme in "light", "dark":
            browser.open(page, scheme=scheme)
            [pixels] = browser.each("canvas", "[...e.getContext('2d').getImageData(0, 2, e.width, 1).data]")
            for across, cause in (0.2, "compute"), (0.4, "communication"), (0.7, "host"), (0.9, "copy"):
                [colour] = set(browser.each(f"i.{cause}", "getComputedStyle(e).backgroundColor"))
                self.assertEqual(set(browser.each(f"path.{cause}", "getComputedStyle(e).fill")), {colour})
                at = 4 * int(across * len(pixels) / 4)
                self.assertEqual(f"rgb{tuple(pixels[at : at + 3])}", colour, cause)
            grounds.update(browser.each("body", "getComputedStyle(e).backgroundColor"))
        self.assertEqual(len(grounds), 2)
        self.assertEqual(browser.each(".bar i", "e.style.width"), ["25%"] * 4)

    def emulate_no_scripts(self, browser):
        browser.open(self.page(self.write_ranks(job(2, 4, late=1), "plain")), 390, scripts=False)
        self.assertEqual(browser.boxes("canvas, button"), [])
        self.assert_apart(".axis span")
        for across, causes in (0.04, ["compute", "host"]), (0.125, ["waiting", "host"]), (0.19, ["waiting", "compute"]):
            x, _ = browser.place(".band .track", across)
            tops = [box["y"] + box["height"] / 2 for box in browser.boxes(".band .track")]
            found = [f"document.elementFromPoint({x}, {y}).getAttribute('class')" for y in tops]
            self.assertEqual(list(map(browser.evaluate, found)), causes)

    def emulate_print(self, browser):
        browser.open(self.page(LOADER, "--baseline", RECORDED / "tp2-dp2", "--by", "source"), 680, "dark", "print")
        self.assertEqual([box for box in browser.boxes("td, th, svg") if box["right"] > 680], [])
        lines = "(r => (r.selectNodeContents(e), r.getClientRects().length))(new Range())"
        self.assertEqual(max(browser.each(".scroller td:not(.name, .text)", lines)), 1)
        self.assertEqual(set(browser.each(".bar i, .map td", "getComputedStyle(e).printColorAdjust")), {"exact"})
        self.assertEqual(browser.each("body", "getComputedStyle(e).backgroundColor"), ["rgb(255, 255, 255)"])
