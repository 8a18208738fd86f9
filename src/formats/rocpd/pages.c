/* Reads records without SQL, where their query only joins a table's rows with their events. */
#include "formats/rocpd/rocpd.h"

enum { OWN, EVENTS };

/* The place in `page_columns` of the column event_id. Those before it are the query's. */
#define EVENT_ID ROCPD_MOST_COLUMNS

static inline unsigned table_of(const RocpdColumn *column) {
    return column->sql[0] == 'e' ? EVENTS : OWN;
}

static void open_pages(Connection *connection, RocpdQuery query) {
    const RocpdProcess *process = (const RocpdProcess *)connection->member->process;
    const RocpdPlace *place = &rocpd_places[query];
    TablePages *pages = connection->pages;
    connection->has_pages = true;
    if (place->condition || *place->joins || process->shares_tables || process->db.is_cut_off)
        return;
    table_pages_open(&pages[OWN], &connection->database, place->table, process->db.suffix);
    table_pages_open(&pages[EVENTS], &connection->database, "rocpd_event", process->db.suffix);
    connection->page_columns[EVENT_ID] = (uint8_t)table_pages_want(&pages[OWN], STR("event_id"));
    for (const RocpdColumn *column = rocpd_columns[query]; column->sql; column++)
        connection->page_columns[column - rocpd_columns[query]] =
            (uint8_t)table_pages_want(&pages[table_of(column)], json_unquoted(str_of(column->sql + strlen("r."))));
}

PageRow rocpd_read_pages(DbBlock *block, RocpdQuery query, int64_t id, Value *cells) {
    Connection *connection = block->connection;
    TablePages *pages = connection->pages;
    if (block->batch->portable || connection->database.failed)
        return ASK_SQLITE;
    if (UNLIKELY(!connection->has_pages))
        open_pages(connection, query);

    if (!table_pages_seek(&pages[OWN], id))
        return pages[OWN].gave_up ? ASK_SQLITE : NO_ROW;
    if (pages[OWN].id > block->last)
        return NO_ROW;
    PageValue event = pages[OWN].values[connection->page_columns[EVENT_ID]];
    if (event.text || !table_pages_seek(&pages[EVENTS], event.number) || pages[EVENTS].id != event.number)
        return ASK_SQLITE;
    block->id = pages[OWN].id;
    const uint8_t *place = connection->page_columns;
    for (const RocpdColumn *column = rocpd_columns[query]; column->sql; column++) {
        PageValue value = pages[table_of(column)].values[*place++];
        *cells++ = value.text ? value_text((Str){value.text, (size_t)value.number}) : value_int(value.number);
    }
    return HAS_ROW;
}
