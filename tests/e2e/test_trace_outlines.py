"""Events that share an outline are not scanned one by one. Each must still be read, or refused, for what it is."""

import json
import random

from support import SCOPE
from traces import TraceCase

FORM = (
    '{{"ph": "{ph}", "cat": "{cat}", "name": "{name}", "pid": 7, "tid": {tid},\n  "ts": {ts}, "dur": {dur}, '
    '"args": {{"External id": {link}, "note":"{note}", "dims": [[{size}, 4], ["{size}"]]}}}}'
)
USUAL = {
    "ph": "X",
    "cat": "cpu_op",
    "name": "a",
    "tid": 7,
    "ts": "5.250",
    "dur": "1.5",
    "link": 1,
    "note": "",
    "size": 8,
}


def trace(events):
    return '{"traceEvents": [\n' + ",\n".join(events) + "\n]}"


class Outlines(TraceCase):
    def test_each_event_keeps_its_own_values(self):
        rng = random.Random(5)
        texts = ["", "", "a", "12", "00", "x: ", '\\"', "é", "}, {", " ", "k" * 130, "n" * 9000]
        values = [
            {
                "ph": "X",
                "cat": rng.choice(["cpu_op", "", "user_annotation"]),
                "name": rng.choice(texts) + rng.choice(texts),
                "tid": rng.choice([7, 123456]),
                "ts": f"{number * 1000}.{rng.choice(['001', '5', '250', '07'])}",
                "dur": f"{rng.randrange(900)}.{rng.choice(['000', '1', '999'])}",
                "link": rng.choice([1, 99999999, 123456789, 8999999999]),
                "note": rng.choice(texts),
                "size": rng.randrange(10 ** rng.randrange(1, 25)),
            }
            for number in range(1, 1500)
        ]
        events = [FORM.format(**each) for each in values]
        self.write("t.json", trace([FORM.format(**USUAL)]))
        self.write("u.json", trace(events))
        merged = self.timeline_by_every_route("t.json", "u.json")
        found = [event for event in merged.slices if event["pid"] >= 1000]
        self.assertEqual(len(found), len(events))
        for event, text, own in zip(found, events, values, strict=True):
            given = json.loads(text)
            given["args"]["External id"] += SCOPE
            self.assertEqual(
                [event[key] for key in ("name", "cat", "args")], [given[key] for key in ("name", "cat", "args")]
            )
            self.assertEqual(
                (event["time"], event["length"]), tuple(round(float(own[key]) * 1000) for key in ("ts", "dur"))
            )

    def test_a_fault_in_a_hole_is_found(self):
        usual = [FORM.format(**USUAL)] * 20
        faults = [
            ({"size": "08"}, "invalid"),
            ({"ts": "05.250"}, "invalid"),
            ({"size": "8 8"}, "invalid"),
            ({"ts": "9" * 20 + ".250"}, '"ts" is not a number'),
            ({"dur": "9" * 17 + ".5"}, '"dur" is not a number'),
        ]
        for change, says in faults:
            with self.subTest(change):
                self.write("t.json", trace([*usual, FORM.format(**USUAL | change), *usual]))
                self.refuse("t.json", says=f"t.json:4[23]: .*{says}")

    def test_a_raw_tab_in_a_hole_is_repaired_and_reported(self):
        usual = [FORM.format(**USUAL)] * 20
        self.write("t.json", trace([*usual, FORM.format(**USUAL | {"name": "a\tb"}), *usual]))
        merged = self.timeline_by_every_route("t.json")
        self.assertEqual(merged.slices[20]["name"], "a\tb")
        self.assertIn("repaired", "".join(merged.findings))

    def test_keys_that_differ_in_a_digit_stay_apart(self):
        form = '{{"ph": "b", "cat": "c", "name": "n", "pid": 7, "tid": 7, "ts": 1, "{}": {{"global": 5}}}}'
        self.write("t.json", trace([FORM.format(**USUAL)]))
        self.write("u.json", trace([form.format(key) for key in ["id2", "id3", "id2", "id3", "id2"]]))
        events = [event for event in self.timeline_by_every_route("t.json", "u.json").events if event["ph"] == "b"]
        found = [(event.get("id2") or event["id3"])["global"] for event in events]
        self.assertEqual(found, [SCOPE + 5, 5, SCOPE + 5, 5, SCOPE + 5])
