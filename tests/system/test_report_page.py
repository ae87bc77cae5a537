"""The replay report in a real browser."""

import json
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import PROJECT, STANCHION

MARKUP = "sudo echo '</code><img src=x onerror=document.body.remove()>'"
# Uses the filters as a reader would, and leaves what it saw in the title.
READER = """<script>{
const shown = (id, value) => {
  const control = document.getElementById(id);
  control.value = value;
  control.dispatchEvent(new Event("input", { bubbles: true }));
  return [...document.querySelectorAll("#examples tbody tr")].filter((row) => row.offsetHeight).length;
};
const bars = [...document.querySelectorAll("svg g")].filter((bar) => bar.getBBox().height).length;
const rows = [shown("search", ""), shown("search", "ONERROR"), shown("search", ""), shown("verdict", "ask")];
document.title = JSON.stringify({ rows, bars, images: document.images.length });
}</script>"""


class ReportPage(unittest.TestCase):
    def test_it_draws_and_filters_and_commands_stay_text(self) -> None:
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        calls = [("01", MARKUP), ("01", "ls"), ("03", "git push"), ("09", "du -s /scratch")]
        log = "".join(
            json.dumps({"timestamp": f"2026-11-{day}T10:00:00Z", "command": text}) + "\n"
            for day, text in calls
        )
        replay: list[str | Path] = [
            STANCHION,
            "replay",
            "--policy",
            PROJECT / "tests/site.toml",
            "--format",
            "html",
            "-",
        ]
        page = directory / "page.html"
        page.write_text(subprocess.check_output(replay, input=log, text=True) + READER)
        options = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            f"--user-data-dir={directory}",
            "--dump-dom",
        ]
        browser = ["unshare", "--net", "chromium", *options, page.as_uri()]
        document = subprocess.check_output(browser, text=True, stderr=subprocess.DEVNULL, timeout=120)
        seen = json.loads(re.findall("<title>(.*?)</title>", document)[0])
        self.assertEqual(seen, {"rows": [3, 1, 3, 1], "bars": 3, "images": 0})
