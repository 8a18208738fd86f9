"""The rules of docs/architecture.md, checked against the source."""

import re
import unittest

from support import ROOT

SRC = ROOT / "src"
# Who may write each kind of knowledge about an Input or a Part. model/ creates and frees them.
OWNERS = {
    "learning": {"model", "formats", "reading", "discover", "tasks/facts.c"},
    "counting": {"model", "reading", "pipeline", "discover/carried.c", "table/pooled_stats.c", "tasks/facts.c"},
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

    def test_only_one_folder_uses_mpi(self):
        self.assertEqual({path.parts[0] for path, text, _ in sources() if "<mpi.h>" in text}, {"mpi"})

    def test_each_pointer_in_the_facts_travels_between_tasks(self):
        """A struct goes to another task as its bytes, so a pointer that nothing follows would lead nowhere there."""
        headers = re.sub(r"(?s)/\*.*?\*/", "", "".join(text for path, text, _ in sources() if path.suffix == ".h"))
        bodies = {
            a or b: body for a, body, b in re.findall(r"(?ms)^(?:typedef )?struct (\w*) ?\{(.*?)^\} ?(\w*);", headers)
        }
        bodies |= {name: f"VEC({item}) at;" for item, name in re.findall(r"typedef VEC\((.*)\) (\w+);", headers)}
        shipping = (SRC / "tasks/facts.c").read_text()
        whole = {"Str", "Buf", "Names", "IntMap", "IntSet", "Arena"}
        # These do not travel, or are made anew from what does.
        elsewhere = {"PartPlan", "Reader", "Spill"}
        seen, missing = set(), []

        def check(struct):
            for line in re.sub(r"OWNED\((\w+), \w+, (\w+)\)", r"\1 \2", bodies[struct]).split(";")[:-1]:
                words = re.findall(r"\w+", re.sub(r"\[.*?\]|\)\(.*|\b(const|struct|_Atomic)\b", "", line))
                kind, *names = words[words[0] == "VEC" :]
                is_pointer = "*" in line or "VEC(" in line or kind in whole
                if kind in bodies and kind not in whole | elsewhere and kind not in seen:
                    seen.add(kind)
                    check(kind)
                named = [re.search(rf"(->|\.){name}\b", shipping) or name == "at" for name in names]
                missing.extend(
                    f"{struct}.{name}" for name, ok in zip(names, named, strict=True) if is_pointer and not ok
                )

        check("Input")
        self.assertLessEqual({"Part", "TraceFacts", "Agent", "ContainerProcess", "Column"}, seen)
        self.assertEqual(missing, [])
