#!/usr/bin/env python3
"""Every link in the manual leads to a file and a heading, and every path that it names exists."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


class Links(unittest.TestCase):
    def test_links_and_paths(self):
        linked = {ROOT / "README.md"}
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    target = (page.parent / path).resolve() if path else page
                    linked.add(target)
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))
            for path in re.findall(r"`((?:src|cuda|tests|testing|scripts)/[\w./-]+)", prose(page)):
                with self.subTest(page=page.name, path=path):
                    self.assertTrue((ROOT / path).exists())
        self.assertEqual(set(PAGES) - linked, set())


unittest.main()
