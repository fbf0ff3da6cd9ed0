import html
import re
import subprocess
import unittest

from sweeps import MARKUP, Sweeps

OUR_TAGS = {"h3", "p", "strong", "br", "pre", "code", "details", "summary", "ul", "li"}
TABLE_TAGS = {"table", "thead", "tbody", "tr", "th", "td"}


class Markdown(Sweeps):
    def rendered(self, *arguments):
        page = subprocess.run(
            ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough"],
            input=self.runbench(*arguments, "--format", "markdown", code=3),
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        self.assertLessEqual(set(re.findall(r"<(\w+)", page)), OUR_TAGS | TABLE_TAGS)
        outside_code = re.sub(r"<code.*?</code>", "", page, flags=re.DOTALL)
        self.assertNotIn("@d", outside_code, "it would mention a user")
        return page

    @staticmethod
    def rows(page):
        return [
            [html.unescape(re.sub("<.*?>", "", cell)) for cell in re.findall("<td.*</td>", row)]
            for row in page.split("<tr>")[2:]
        ]

    def test_results_are_a_table_in_which_text_stays_text(self):
        page = self.rendered("report", "new")
        self.assertEqual(self.rows(page)[1][:4], ["2", MARKUP, "2", "5,000"])
        self.assertIn("RuntimeError: " + MARKUP, html.unescape(re.sub("<.*?>", "", page)))

    def test_a_comparison_lists_what_moved(self):
        page = self.rendered("compare", "old", "new")
        self.assertIn("INCOMPLETE, 1 newly failed, 2 worse, 3 same</h3>", page)
        self.assertIn("<strong>name=b, threads=2: exit</strong>", page)
        self.assertEqual(
            self.rows(page)[0][:4], ["name=a, threads=1", "throughput", "900", "720 <b>tokens</b>"]
        )


if __name__ == "__main__":
    unittest.main()
