"""The rules of docs/architecture.md, checked against the source."""

import re
import unittest

from support import ROOT

SRC = ROOT / "src"
# Who may write each kind of knowledge about an Input or a Part. model/ creates and frees them.
OWNERS = {
    "learning": {"model", "formats", "reading", "discover"},
    "counting": {"model", "reading", "pipeline", "discover/carried.c", "table/pooled_stats.c"},
    "planning": {"plan"},
}


def sources():
    """Each C file's path below src/, its text, and the headers of the project that it includes."""
    for path in sorted(SRC.rglob("*.[ch]")):
        text = path.read_text()
        yield path.relative_to(SRC), text, re.findall(r'#include "(.*)"', text)


class Layers(unittest.TestCase):
    def test_each_folder_includes_only_those_above_it(self):
        layers = re.findall(r"(?m)^\| `src/(\w+)` \|", (ROOT / "docs/architecture.md").read_text())
        self.assertCountEqual(layers, [path.name for path in SRC.iterdir() if path.is_dir()])
        for path, _, headers in sources():
            layer = path.parts[0]
            is_program = layer == "cli" and path.name != "completions.c"
            allowed = {"rocmerge", *(["base", "cli"] if is_program else layers[: layers.index(layer) + 1])}
            self.assertLessEqual({header.split("/")[0] for header in headers}, allowed, path)

    def test_only_its_own_folder_and_the_registry_name_a_reader(self):
        definition = re.compile(r"(?m)^const Reader (\w+) =")
        homes = {name: path.parent for path, text, _ in sources() for name in definition.findall(text)}
        self.assertGreaterEqual(len(homes), 6)
        for path, text, _ in sources():
            for name, home in homes.items():
                if path.parent != home and path.stem != "registry":
                    self.assertIsNone(re.search(rf"\b{name}\b", text), f"{path} names {name}")

    def test_no_format_includes_another(self):
        for path, _, headers in sources():
            used = {header.split("/")[1] for header in headers if re.match(r"formats/\w+/", header)}
            # A workload is a folder of several files, so a command has to drive its writer.
            allowed = {"common", path.parts[1]} if path.parts[0] == "formats" else {"rocprof_compute"}
            self.assertLessEqual(used, allowed, path)

    def test_only_its_owner_writes_a_fact_a_total_or_a_decision(self):
        for name, owners in OWNERS.items():
            writers = [path for path, text, _ in sources() if re.search(rf"->{name}\b|_{name}\(", text)]
            self.assertTrue(writers)
            self.assertEqual([str(path) for path in writers if not {path.parts[0], str(path)} & owners], [], name)
