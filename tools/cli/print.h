/* Output for people and for scripts. Names and arguments are users' text, so all that goes to a
 * terminal from here has its control characters spelled out. */
#pragma once
#include "common/json.h"

/* A line on standard error, after "rankwise: ". */
void rw_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Takes the value. */
void rw_print_json(json_t *json);
void rw_print_message(const void *message);
/* `messages` points to `count` pointers. */
void rw_print_json_array(const void *messages, size_t count);

/* Cells in aligned columns, added row by row. */
typedef struct RwTable RwTable;

/* `header` is tab-separated. Without one, the table has two columns: names and values. */
RwTable *rw_table_new(const char *header);
void rw_table_add(RwTable *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A row of a name and a value, left out if the value is empty. */
void rw_table_add_fact(RwTable *table, const char *name, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* Frees the table. */
void rw_table_print(RwTable *table);
