"""Dependencies go one way, as the table in docs/architecture.md says."""

import re
import unittest

from support import ROOT


class Layers(unittest.TestCase):
    def test_each_folder_includes_only_those_above_it(self):
        layers = re.findall(r"(?m)^\| `src/(\w+)` \|", (ROOT / "docs/architecture.md").read_text())
        self.assertCountEqual(layers, [path.name for path in (ROOT / "src").iterdir() if path.is_dir()])
        for place, layer in enumerate(layers):
            for path in (ROOT / "src" / layer).glob("*.[ch]"):
                is_program = layer == "cli" and path.name != "completions.c"
                allowed = {"rocmerge", *(["base", "cli"] if is_program else layers[: place + 1])}
                self.assertLessEqual(set(re.findall(r'#include "(\w+)/', path.read_text())), allowed, path)
