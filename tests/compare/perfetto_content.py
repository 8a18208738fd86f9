"""What a Perfetto trace says, apart from how it was cut into chunks.

Each chunk is compressed alone, interns its own names and describes its tracks again, so two traces of the same events
differ as soon as one chunk ends elsewhere.
"""

import zlib
from collections.abc import Iterator

Value = int | bytes
Interned = dict[tuple[int, int], bytes]

EVENT, INTERNED, FLAGS, DEFLATED, TRACK = 11, 12, 13, 50, 60
# For the fields of a TrackEvent and of a DebugAnnotation that hold an interned id: its table in InternedData.
EVENT_IDS = {3: 1, 10: 2}
ANNOTATION_IDS = {1: 3, 17: 29}
ANNOTATION, LEGACY = 4, 6
# The fields of a LegacyEvent from here on are hints that rocmerge added after its first release.
FIRST_HINT = 1000
# In a TrackDescriptor, and in its process or thread.
UUID, PROCESS, THREAD, RANK, SORT_INDEX = 1, 3, 4, 12, 3


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    value = shift = 0
    while True:
        byte = data[at]
        value, shift, at = value | (byte & 127) << shift, shift + 7, at + 1
        if byte < 128:
            return value, at


def fields(message: Value) -> Iterator[tuple[int, Value]]:
    if isinstance(message, int):
        raise ValueError("not a message")
    at = 0
    while at < len(message):
        tag, at = read_varint(message, at)
        if tag & 7 == 0:
            number, at = read_varint(message, at)
            yield tag >> 3, number
            continue
        length, at = read_varint(message, at) if tag & 7 == 2 else (8 if tag & 7 == 1 else 4, at)
        if at + length > len(message):
            raise ValueError("cut off")
        yield tag >> 3, message[at : at + length]
        at += length


def packets(trace: bytes) -> Iterator[dict[int, Value]]:
    for _, packet in fields(trace):
        members = dict(fields(packet))
        deflated = members.get(DEFLATED)
        if isinstance(deflated, bytes):
            yield from packets(zlib.decompress(deflated))
        else:
            yield members


def spell(message: Value, ids: dict[int, int], interned: Interned) -> str:
    """The message with the text of each interned id in its place."""
    members: list[object] = []
    for number, value in fields(message):
        if number in ids and isinstance(value, int):
            members.append((number, interned[ids[number], value]))
        elif number == ANNOTATION and ids is EVENT_IDS:
            members.append(spell(value, ANNOTATION_IDS, interned))
        elif number == LEGACY and ids is EVENT_IDS:
            members += [(number, field) for field in fields(value) if field[0] < FIRST_HINT]
        else:
            members.append((number, value))
    return repr(members)


def lane_order(trace: bytes) -> bytes:
    """The ranks by which Perfetto orders lanes from v57 on. Each lane's first one counts."""
    ranks: dict[Value, Value | None] = {}
    for packet in packets(trace):
        track = dict(fields(packet.get(TRACK, b"")))
        if PROCESS in track or THREAD in track:
            ranks.setdefault(track[UUID], track.get(RANK))
    return "\n".join(sorted(f"{uuid!r}: {rank!r}" for uuid, rank in ranks.items())).encode()


def only_orders(track: dict[int, Value]) -> bool:
    """Whether it is the root track, or declares a lane that a later descriptor names."""
    owner = track.get(PROCESS, track.get(THREAD))
    return not track[UUID] or (owner is not None and SORT_INDEX not in dict(fields(owner)))


def content(trace: bytes) -> bytes:
    """A line for each distinct track, then one for each other packet, each group sorted. It lacks lane_order()."""
    interned: Interned = {}
    tracks, others = set(), []
    for packet in packets(trace):
        if packet.pop(FLAGS, 0):
            interned = {}
        for table, entry in fields(packet.pop(INTERNED, b"")):
            (_, number), (_, text) = fields(entry)
            if isinstance(number, int) and isinstance(text, bytes):
                interned[table, number] = text
        event = spell(packet.pop(EVENT), EVENT_IDS, interned) if EVENT in packet else ""
        if TRACK in packet:
            track = {number: value for number, value in fields(packet.pop(TRACK)) if number != RANK}
            tracks |= set() if only_orders(track) else {f"{packet} {track}"}
        elif event or len(packet) > 1:
            others.append(f"{packet} {event}")
    return "\n".join([*sorted(tracks), *sorted(others)]).encode()
