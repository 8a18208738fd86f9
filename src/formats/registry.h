/* What each format's folder gives to registry.c. Nothing outside formats/ includes this. */
#pragma once

#include "model/division.h"
#include "model/output_format.h"
#include "model/reader.h"

extern const Reader parquet_reader, rocpd_reader, rpd_reader, rocprof_json_reader, perfetto_reader, chrome_reader,
    csv_reader, workload_reader;
extern const Division csv_division, chrome_division;
Consumer *csv_writer_new(const Selection *selection);
Consumer *parquet_writer_new(const Selection *selection);
Consumer *chrome_writer_new(const Selection *selection);
Consumer *perfetto_writer_new(const Selection *selection);
Consumer *rocpd_writer_new(const Selection *selection);
void csv_write_sheet(const Sheet *sheet, const Settings *settings, Buf *out);
void parquet_write_sheet(const Sheet *sheet, const Settings *settings, Buf *out);
