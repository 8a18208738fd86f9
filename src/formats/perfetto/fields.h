/* The numbers of the fields that rocmerge uses, from Perfetto's protos/perfetto/trace/. */
#pragma once

enum { TRACE_PACKET = 1 };

/* TracePacket */
enum {
    PACKET_UID = 3,
    PACKET_CLOCK_SNAPSHOT = 6,
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_CONFIG = 33,
    PACKET_STATS = 35,
    PACKET_SYNC_MARKER = 36,
    PACKET_STATE_CLEARED = 41,
    PACKET_PREVIOUS_DROPPED = 42,
    PACKET_SYSTEM_INFO = 45,
    PACKET_DEFLATED = 50,
    PACKET_CLOCK = 58,
    PACKET_DEFAULTS = 59,
    PACKET_TRACK = 60,
    PACKET_SERVICE_EVENT = 69,
    PACKET_PID = 79,
    PACKET_FIRST = 87,
    PACKET_TRACE_UUID = 89,
    PACKET_MACHINE = 98,
    PACKET_ZSTD = 133,
};
enum { FLAG_STATE_CLEARED = 1 };

/* TraceStats, and its BufferStats */
enum { STATS_BUFFER = 1 };
enum {
    BUFFER_CHUNKS_OVERWRITTEN = 3,
    BUFFER_BYTES_OVERWRITTEN = 13,
    BUFFER_CHUNKS_DISCARDED = 18,
    BUFFER_WRITER_LOSSES = 19,
};

/* ClockSnapshot, and its Clock */
enum { SNAPSHOT_CLOCK = 1, SNAPSHOT_PRIMARY = 2 };
enum { CLOCK_FIELD_ID = 1, CLOCK_FIELD_TIME = 2, CLOCK_FIELD_INCREMENTAL = 3, CLOCK_FIELD_UNIT = 4 };
enum { BOOT_CLOCK = 6, FIRST_SEQUENCE_CLOCK = 64, LAST_SEQUENCE_CLOCK = 127 };

/* InternedData, and each of its entries */
enum { INTERNED_CATEGORIES = 1, INTERNED_NAMES = 2, INTERNED_ARG_NAMES = 3, INTERNED_ARG_STRINGS = 29 };
enum { ENTRY_ID = 1, ENTRY_TEXT = 2 };

/* TrackDescriptor, and its ProcessDescriptor, ThreadDescriptor and CounterDescriptor */
enum {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8,
    TRACK_STATIC_NAME = 10,
    TRACK_ORDER_RANK = 12,
    TRACK_DESCRIPTION = 14,
    TRACK_PROCESS_ORDERING = 19,
    TRACK_THREAD_ORDERING = 20,
};
enum { ORDERING_EXPLICIT = 1 };
enum { PROCESS_PID = 1, PROCESS_SORT_INDEX = 3, PROCESS_NAME = 6 };
enum { THREAD_PID = 1, THREAD_TID = 2, THREAD_SORT_INDEX = 3, THREAD_NAME = 5 };
enum { COUNTER_MULTIPLIER = 4, COUNTER_INCREMENTAL = 5 };

/* TrackEvent. TracePacketDefaults and TrackEventDefaults number their fields like the messages that they fill in. */
enum {
    TE_CATEGORY_ID = 3,
    TE_ARG = 4,
    TE_LEGACY = 6,
    TE_TYPE = 9,
    TE_NAME_ID = 10,
    TE_TRACK = 11,
    TE_CATEGORY = 22,
    TE_NAME = 23,
    TE_INT_VALUE = 30,
    TE_OLD_FLOW = 36,
    TE_OLD_LAST_FLOW = 42,
    TE_DOUBLE_VALUE = 44,
    TE_FLOW = 47,
    TE_LAST_FLOW = 48,
};
enum { TYPE_BEGIN = 1, TYPE_END = 2, TYPE_INSTANT = 3, TYPE_COUNTER = 4 };

/* TrackEvent.LegacyEvent, which holds what a Chrome trace event has besides */
enum {
    LEGACY_NAME_ID = 1,
    LEGACY_PHASE = 2,
    LEGACY_MICROS = 3,
    LEGACY_ID = 6,
    LEGACY_BIND_ID = 8,
    LEGACY_LOCAL_ID = 10,
    LEGACY_GLOBAL_ID = 11,
    LEGACY_BINDS_ENCLOSING = 12,
    LEGACY_FLOW_DIRECTION = 13,
    LEGACY_SCOPE = 14,
    LEGACY_FIRST_HINT = 1000, /* rocmerge's own, which Perfetto passes over: one for each Hint */
};
enum { DIRECTION_IN = 1, DIRECTION_OUT = 2 };
enum { SCOPE_GLOBAL = 1, SCOPE_PROCESS = 2 };

/* DebugAnnotation, and its older NestedValue */
enum {
    ARG_NAME_ID = 1,
    ARG_BOOL = 2,
    ARG_UINT = 3,
    ARG_INT = 4,
    ARG_DOUBLE = 5,
    ARG_STRING = 6,
    ARG_POINTER = 7,
    ARG_NESTED = 8,
    ARG_JSON = 9,
    ARG_NAME = 10,
    ARG_MEMBER = 11,
    ARG_ELEMENT = 12,
    ARG_STRING_ID = 17,
};
enum {
    NESTED_TYPE = 1,
    NESTED_KEY = 2,
    NESTED_MEMBER = 3,
    NESTED_ELEMENT = 4,
    NESTED_INT = 5,
    NESTED_DOUBLE = 6,
    NESTED_BOOL = 7,
    NESTED_STRING = 8,
};
enum { NESTED_IS_OBJECT = 1, NESTED_IS_ARRAY = 2 };

/* rocmerge's own output starts with a track of this name. Its description is the head of a merged JSON trace. */
#define SOURCES_TRACK "rocmerge"
