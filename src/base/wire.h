/* Moves values between two runs of the same program, as bytes. One function describes a type for both ends: on the
 * sender it appends each member, and on the receiver it fills that member in.
 *
 * A struct goes as WIRE(wire, *object), which takes all its plain members, followed by a call for each member that
 * points to something. So the functions below overwrite what the receiver had, and never free it. */
#pragma once

#include "base/buf.h"
#include "base/intmap.h"
#include "base/names.h"

typedef struct Wire Wire;
struct Wire {
    Buf bytes;
    bool receives;
    size_t used;  /* by the receiver */
    Names *texts; /* where the receiver keeps the texts that it gets */
    /* For more bytes than should be in memory: empties the sender's `bytes`, or refills the receiver's. May be NULL. */
    void (*turn)(Wire *wire);
};

void wire_bytes(Wire *wire, void *bytes, size_t length);
/* NOLINTNEXTLINE(bugprone-sizeof-expression): some objects are pointers. */
#define WIRE(wire, object) wire_bytes(wire, &(object), sizeof(object))

/* Returns the sender's number. */
uint64_t wire_number(Wire *wire, uint64_t number);
/* A pointer to a function or a constant of the program, or NULL. */
#define WIRE_FIXED(wire, pointer) wire_fixed(wire, (void *)&(pointer))
void wire_fixed(Wire *wire, void *pointer);
/* The same if the pointer at `pointer` is one of those; else it returns false, and leaves that as it is. */
bool wire_if_fixed(Wire *wire, void *pointer);

/* These two keep NULL apart from an empty text. */
void wire_str(Wire *wire, Str *text);
void wire_text(Wire *wire, const char **text);
void wire_buf(Wire *wire, Buf *buf);
void wire_names(Wire *wire, Names *names);
void wire_intmap(Wire *wire, IntMap *map);

/* Returns the sender's `items`, or the receiver's new copy of them, which is NULL for NULL. */
void *wire_array(Wire *wire, void *items, size_t size);
#define WIRE_VEC(wire, vec)                                                                                            \
    ((vec).len = wire_number(wire, (vec).len), (vec).cap = (wire)->receives ? (vec).len : (vec).cap,                   \
     (void)((vec).at = wire_array(wire, (vec).at, (vec).len * sizeof *(vec).at)))

/* For totals: the receiver adds the sender's value to its own. */
#define WIRE_POOL(wire, total, operation)                                                                              \
    do {                                                                                                               \
        __typeof__(total) sent = (total);                                                                              \
        WIRE(wire, sent);                                                                                              \
        if ((wire)->receives)                                                                                          \
            (total) operation sent;                                                                                    \
    } while (0)
#define WIRE_SUM(wire, total) WIRE_POOL(wire, total, +=)
#define WIRE_ANY(wire, flag) WIRE_POOL(wire, flag, |=)

/* Equal for two runs only if they are the same build, which all of the above relies on. */
uint64_t wire_program(void);
