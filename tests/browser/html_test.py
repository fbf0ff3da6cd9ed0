import json
import unittest

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from sweeps import MARKUP, Sweeps

VISIBLE_TEXTS = """
return Array.from(document.querySelectorAll(arguments[0]))
  .filter((node) => node.checkVisibility()).map((node) => node.textContent.trim());
"""

# WCAG's ratio for each visible piece of text, against the nearest background behind it.
LOWEST_CONTRAST = """
const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
  .map((c) => c / 255).map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
  .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
const backdrop = (node) => {
  const colour = getComputedStyle(node).backgroundColor;
  return colour === "rgba(0, 0, 0, 0)" ? backdrop(node.parentElement) : colour;
};
const nodes = document.querySelectorAll("h1, td, small, p, a, mark, .badge");
return Math.min(...Array.from(nodes, (node) => {
  const ratio = luminance(getComputedStyle(node).color) / luminance(backdrop(node));
  return Math.max(ratio, 1 / ratio);
}));
"""


class Html(Sweeps):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.runbench("compare", "old", "new", "-o", "comparison.html", code=3)
        options = webdriver.ChromeOptions()
        for flag in (
            "--headless=new",
            "--no-sandbox",  # It cannot start as root otherwise, as in a container.
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--window-size=1300,900",
        ):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        cls.browser = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        cls.addClassCleanup(cls.browser.quit)

    def open(self, name):
        self.browser.get("about:blank")
        self.browser.get_log("performance")
        self.url = (self.root / name).as_uri()
        self.browser.get(self.url)

    def tearDown(self):
        """Whatever a test did, the page logged nothing and fetched nothing but itself."""
        self.assertEqual(self.browser.get_log("browser"), [])
        events = [json.loads(entry["message"]) for entry in self.browser.get_log("performance")]
        requests = {
            event["message"]["params"]["request"]["url"]
            for event in events
            if event["message"]["method"] == "Network.requestWillBeSent"
        }
        self.assertEqual(requests, {self.url})

    def find(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.browser.execute_script(VISIBLE_TEXTS, selector)

    def rates(self):
        return self.texts("#cases td:nth-child(4)")

    def emulate(self, command, on, off):
        self.browser.execute_cdp_cmd(command, on)
        self.addCleanup(self.browser.execute_cdp_cmd, command, off)

    def test_sorting_is_by_value_with_failed_figures_last(self):
        self.open("new/report.html")
        (heading,) = self.find("#cases th[data-name=throughput]")
        heading.click()
        self.assertEqual(self.rates(), ["720", "1,440", "2,500", "5,000", "10,000", "(20,000)"])
        heading.send_keys(Keys.ENTER)
        self.assertEqual(self.rates(), ["10,000", "5,000", "2,500", "1,440", "720", "(20,000)"])

    def test_filtering_takes_words_and_columns(self):
        self.open("new/report.html")
        (box,) = self.find("#cases input")
        for query, rates in (
            ("FAILED", ["(20,000)"]),
            ("name=a", ["1,440", "720"]),
            ("name=a, threads=1", ["720"]),
            ("nothing", []),
        ):
            box.clear()
            box.send_keys(query)
            self.assertEqual(self.rates(), rates)
            self.assertEqual(self.texts("#cases output"), [f"{len(rates)} of 6 rows"])

    def test_markup_in_a_parameter_or_a_log_shows_as_text(self):
        for page in ("new/report.html", "comparison.html"):
            self.open(page)
            self.assertIn(MARKUP, self.texts("td"))
            self.assertIn(MARKUP, self.texts(".log mark")[0])
            self.assertIn("<b>tokens</b>", self.texts("th small"))
            self.assertEqual(self.find("img"), [])
            self.assertEqual(len(self.find("script")), 1)
            self.assertIn("runbench", self.browser.title)

    def test_a_link_opens_a_cases_curves(self):
        self.open("new/report.html")
        self.assertEqual(self.texts("#case-3 figcaption b"), [])
        self.find("a[href='#case-3']")[0].click()
        self.assertEqual(self.texts("#case-3 figcaption b"), ["loss", "throughput"])

    def test_charts_show_without_scripts(self):
        self.emulate("Emulation.setScriptExecutionDisabled", {"value": True}, {"value": False})
        self.open("new/report.html")
        self.assertEqual(self.find("input"), [])
        self.assertEqual(
            self.texts("#charts figcaption b"),
            ["throughput by threads", "Scaling with threads", "throughput against peak_memory"],
        )
        self.assertTrue(all(svg.size["height"] > 150 for svg in self.find("#charts figure > svg")))
        self.assertNotEqual(self.find("#charts .intervals"), [])

    def test_a_comparison_has_its_verdict_first_and_marks_the_divergence(self):
        self.open("comparison.html")
        self.assertEqual(self.texts("h1"), ["INCOMPLETE 1 newly failed, 2 worse, 3 same"])
        labels = self.texts("#case-1 svg text")
        self.assertIn("first differs at step 6", labels)
        self.assertIn("warm-up", labels)
        self.assertIn("base", self.texts("#case-1 .legend span"))

    def test_a_history_marks_its_change_point(self):
        for night in range(1, 13):
            log = self.root / "night.log"
            log.write_text(f"tps: {(1000 if night <= 6 else 900) + night % 3}\n")
            job = ("--metric", r"throughput=tps: (\S+)", "--", "cat", "night.log")
            self.runbench("--plugin", "command", "--no-telemetry", "--out", "night", *job)
            self.runbench("history", "add", "night", "--db", "h.db", f"--time=2026-03-{night:02}")
        self.runbench("history", "show", "--db", "h.db", "-o", "history.html")
        self.open("history.html")
        self.assertEqual(
            self.texts("h1"), ["1 change point 1 case over 12 entries, 2026-03-01 to 2026-03-12"]
        )
        self.assertEqual(self.texts("#change-points summary"), ["Change on 2026-03-07"])
        self.assertEqual(self.texts("#trends .rule text"), ["-10.0% worse"])

    def test_text_is_legible_in_light_and_dark(self):
        backgrounds = set()
        for scheme in ("light", "dark"):
            feature = {"name": "prefers-color-scheme", "value": scheme}
            self.emulate("Emulation.setEmulatedMedia", {"features": [feature]}, {"features": []})
            self.open("comparison.html")
            self.assertGreaterEqual(self.browser.execute_script(LOWEST_CONTRAST), 4.5, scheme)
            backgrounds.add(self.find("body")[0].value_of_css_property("background-color"))
        self.assertEqual(len(backgrounds), 2)


if __name__ == "__main__":
    unittest.main()
