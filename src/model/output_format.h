/* The formats that rocmerge writes. formats/registry.c lists them. */
#pragma once

#include "model/consumer.h"
#include "model/plan.h"
#include "model/sheet.h"

typedef struct Page Page;

typedef enum {
    OUTPUT_TABLE, /* a merged table, or one summary */
    OUTPUT_TIMELINE,
    OUTPUT_DATABASE, /* every record and the agents, in a file whose start is written last */
    OUTPUT_PAGE,     /* every summary, for people */
    OUTPUT_BRIEF,    /* the same, or only the summary that --summary names */
    OUTPUT_TEXT,     /* one summary, for people */
    OUTPUT_WORKLOAD, /* a folder for rocprofiler-compute */
    OUTPUT_FOLDER,   /* DIR/, with everything */
    OUTPUT_LIST,     /* --list */
    OUTPUT_NONE,     /* --check alone */
} OutputKind;

typedef struct {
    const char *name;   /* in the report, and for --format */
    const char *suffix; /* the end of an output's name that stands for it, or NULL */
    OutputKind kind;
    bool is_export; /* it is binary, is compressed already, and cannot be read back */
    Consumer *(*new_writer)(const Selection *selection);                         /* for the kinds that hold records */
    void (*write_sheet)(const Sheet *sheet, const Settings *settings, Buf *out); /* for a table */
    void (*write_page)(const Page *page, Buf *out);                              /* for the kinds that people read */
    const struct Division *division;                                             /* of its writer, or NULL */
} OutputFormat;

/* In the order in which --format lists them. The first is the default, and an entry without a name ends the list. */
extern const OutputFormat output_formats[];

/* What was written, for the closing message and the report. */
typedef struct {
    const char *path, *format, *table; /* each may be NULL */
    uint64_t records;
    uint32_t columns;
    TableSet further_tables;  /* that a workload holds besides its dispatches */
    const Names *files;       /* of a folder, or NULL */
    struct json_t *summaries; /* what makes a folder a baseline, or NULL */
} OutputFacts;
