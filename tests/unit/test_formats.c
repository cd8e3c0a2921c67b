/* What each release stored must read the same for ever. With --write, makes today's samples. */
#include <stdio.h>

#include "agent/launch/folder.h"
#include "common/file.h"
#include "common/json.h"
#include "coordinator/store/archive.h"
#include "coordinator/store/backup.h"
#include "rankwise/v1/pins.pb-c.h"
#include "tests/unit/support/core.h"

#define FORMATS "tests/data/formats"
#define ADVICE "add a step to the schema, or if the format is unreleased, run tools/store-format"

static const double THEN = 1.8e9;

/* The agent's files. */
static const ProtobufCMessageDescriptor *const FILES[] = {
    &rw__task__descriptor,
    &rw__task_status__descriptor,
    &rw__assignment__descriptor,
    &rw__journal__descriptor,
    &rw__calibration__descriptor,
    &rw__power_journal__descriptor,
    &rw__energy_accounts__descriptor,
};

static void *new_full(const ProtobufCMessageDescriptor *type);

static void fill_value(const ProtobufCFieldDescriptor *field, void *value)
{
    const ProtobufCEnumDescriptor *choices = field->descriptor;
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        *(void **)value = new_full(field->descriptor);
    else if (field->type == PROTOBUF_C_TYPE_STRING)
        *(char **)value = g_strconcat(field->name, " é", NULL);
    else if (field->type == PROTOBUF_C_TYPE_BYTES)
        *(ProtobufCBinaryData *)value = rw_bytes_from_string(field->name);
    else if (field->type == PROTOBUF_C_TYPE_DOUBLE)
        *(double *)value = field->id + 0.5;
    else if (field->type == PROTOBUF_C_TYPE_FLOAT)
        *(float *)value = (float)field->id + 0.25F;
    else if (field->type == PROTOBUF_C_TYPE_INT64 || field->type == PROTOBUF_C_TYPE_UINT64)
        *(uint64_t *)value = (1ULL << 33) + field->id;
    else if (field->type == PROTOBUF_C_TYPE_ENUM)
        *(int *)value = choices->values[choices->n_values - 1].value;
    else
        *(uint32_t *)value = field->type == PROTOBUF_C_TYPE_BOOL ? 1 : field->id;
}

/* With a value of its own in every field, however deep, and whenever that was added. */
static void *new_full(const ProtobufCMessageDescriptor *type)
{
    ProtobufCMessage *message = rw_message_new(type);
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++)
        if (!(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) ||
            G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) == 0)
            fill_value(field, rw_field_add(message, field));
    return message;
}

static void add_full_event(GPtrArray *events, const ProtobufCFieldDescriptor *kind)
{
    Rw__JobEvent *event = RW_NEW(job_event);
    rw_set_string(&event->job, "1");
    event->time = THEN + events->len;
    fill_value(kind, rw_field_add(&event->base, kind));
    g_ptr_array_add(events, event);
}

/* Job 1 has every kind of event, with every field. */
static void store_full_job(RwStore *store)
{
    static const char *const LIFE[] = {"submitted",        "held",           "prioritized",
                                       "released",         "allocated",      "requeued",
                                       "allocated",        "started",        "resize_offered",
                                       "resized",          "resize_offered", "resize_abandoned",
                                       "cancel_requested", "ended"};
    const ProtobufCMessageDescriptor *type = &rw__job_event__descriptor;
    g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(rw_message_free);
    g_autoptr(GPtrArray) profiles = g_ptr_array_new_with_free_func(rw_message_free);
    g_autoptr(GHashTable) kinds = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < G_N_ELEMENTS(LIFE); i++) {
        add_full_event(events, protobuf_c_message_descriptor_get_field_by_name(type, LIFE[i]));
        g_hash_table_add(kinds, (char *)LIFE[i]);
    }
    g_assert_cmpuint(g_hash_table_size(kinds), ==, type->n_fields - 2);
    g_ptr_array_add(profiles, new_full(&rw__profile__descriptor));
    g_assert_true(rw_store_commit(store, &(RwEffects){events, profiles}, NULL));
}

static RwJob *submit(RwCore *core, const char *options, bool start)
{
    rw_auto Rw__JobEvent__Submitted *submitted = RW_NEW(job_event__submitted);
    rw_set_string(&submitted->owner, "ada");
    rw_set_printf(&submitted->key, "key %s", options);
    submitted->request = test_request_new(options);
    Rw__Command *command = submitted->command = RW_NEW(command);
    command->launcher = RW__COMMAND__LAUNCHER__NONE;
    command->directory = rw_bytes_from_string("/");
    command->program = rw_bytes_from_string("/bin/true");
    RW_APPEND(command, arguments, rw_bytes_from_string("true"));
    RW_APPEND(command, environment, rw_bytes_from_string("LANG=C"));
    RwJob *job = rw_core_submit(core, submitted, THEN, NULL);
    if (start) {
        rw_core_schedule(core, THEN + 1);
        rw_core_started(core, job, THEN + 2);
    }
    return job;
}

static Rw__Outcome *outcome_new(int exit_code)
{
    Rw__Outcome *outcome = RW_NEW(outcome);
    outcome->has_exit_code_case = RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE;
    outcome->exit_code = exit_code;
    outcome->run_seconds = outcome->cpu_seconds = 60;
    return outcome;
}

static void end(RwCore *core, RwJob *job, int exit_code)
{
    rw_auto Rw__Outcome *outcome = outcome_new(exit_code);
    rw_core_ended(core, job, outcome, THEN + 62);
}

/* As a supervisor leaves it when its job ends while no agent runs. */
static void write_task(const RwJob *job)
{
    rw_auto Rw__Task *task = RW_NEW(task);
    rw_auto Rw__TaskStatus *status = RW_NEW(task_status);
    rw_set_printf(&task->name, "%s-1-%.0f", job->record->id, THEN * 1000);
    rw_set_string(&task->job, job->record->id);
    task->share = rw_message_copy(rw_job_allocation(job)->shares[0]);
    rw_set_string(&status->name, task->name);
    rw_set_string(&status->job, task->job);
    status->phase = RW__TASK_STATUS__PHASE__ENDED;
    status->end_time = THEN + 9;
    status->outcome = outcome_new(7);
    g_autofree char *folder = rw_folder_record(task->name, NULL);
    g_autofree char *task_path = rw_folder_record(task->name, RW_TASK_FILE);
    g_autofree char *status_path = rw_folder_record(task->name, RW_TASK_STATUS);
    g_assert_true(rw_make_folder(folder, NULL) && rw_file_write_message(task_path, task, NULL) &&
                  rw_file_write_message(status_path, status, NULL));
}

/* Jobs in every state, as the real core makes them. */
static void store_real_jobs(RwStore *store)
{
    g_autoptr(RwCore) core = rw_store_load(store, NULL);
    g_autoptr(RwMachine) machine = rw_machine_new(rw_topology_from_synthetic("core:8 pu:1", NULL));
    rw_cluster_join(rw_core_cluster(core), "n1", machine, NULL);
    end(core, submit(core, "ranks=2 app=solver batch=b time=1h", true), 0);
    end(core, submit(core, "ranks=4 app=solver batch=b", true), 3);
    write_task(submit(core, "ranks=1", true));
    rw_core_cancel(core, submit(core, "ranks=1 app=doomed", true), THEN + 3);
    RwJob *pliant = submit(core, "ranks=2..4 resizable=memory", true);
    g_assert_true(rw_core_offer_resize(core, pliant, 3, NULL, "asked for", THEN + 4, NULL));
    submit(core, "ranks=1 app=starting", false);
    rw_core_schedule(core, THEN + 5);
    rw_core_hold(core, submit(core, "ranks=1..8 sizes=pow2 priority=-5", false), true, THEN + 6);
    submit(core, "ranks=1 after=8 requeue=2 memory-per-rank=1M", false);
    rw_core_cancel(core, submit(core, "ranks=8", false), THEN + 7);
    g_assert_true(rw_store_commit(store, rw_core_effects(core), NULL));
}

static int64_t number_of(RwStore *store, const char *query)
{
    int64_t number;
    g_assert_true(rw_sql_number(rw_store_sql(store), query, &number, NULL));
    return number;
}

static json_t *read_cell(RwStore *store, const char *table, RwQuery *row, int column)
{
    if (sqlite3_column_type(row, column) != SQLITE_BLOB)
        return json_pack("s?", sqlite3_column_text(row, column));
    rw_auto void *message =
        g_str_equal(table, "settings")
            ? rw_store_get_setting(store, (const char *)sqlite3_column_text(row, 0),
                                   &rw__power_settings__descriptor, NULL)
            : rw_sql_message(row, column,
                             g_str_equal(table, "events") ? &rw__job_event__descriptor
                                                          : &rw__profile__descriptor,
                             NULL);
    g_assert_nonnull(message);
    return rw_json_from_message(message);
}

static json_t *read_table(RwStore *store, const char *table)
{
    g_autofree char *select = g_strconcat("SELECT * FROM ", table, NULL);
    RwQuery *row = rw_sql_query(rw_store_sql(store), g_intern_string(select), "");
    json_t *rows = json_array();
    while (rw_sql_next(rw_store_sql(store), row, NULL)) {
        json_t *cells = json_object();
        for (int i = 0; i < sqlite3_column_count(row); i++)
            if (!g_str_equal(sqlite3_column_name(row, i), "epoch"))
                json_object_set_new(cells, sqlite3_column_name(row, i),
                                    read_cell(store, table, row, i));
        json_array_append_new(rows, cells);
    }
    return rows;
}

static GPtrArray *collect(RwStore *store, const char *query)
{
    return rw_sql_collect(rw_store_sql(store), rw_sql_query(rw_store_sql(store), query, ""), NULL);
}

/* Every cell of every table, every job as its events add up, and the agent's files. */
static json_t *read_content(RwStore *store, const char *folder)
{
    json_t *content = json_pack("{s{} s{} s{} s{}}", "tables", "records", "loaded", "files");
    g_autoptr(GPtrArray) tables =
        collect(store, "SELECT name FROM sqlite_schema WHERE type = 'table'");
    RW_EACH (char, table, tables)
        json_object_set_new(json_object_get(content, "tables"), table, read_table(store, table));
    g_autoptr(RwCore) core = rw_store_load(store, NULL);
    g_autoptr(GPtrArray) ids = collect(store, "SELECT id FROM jobs");
    RW_EACH (char, id, ids) {
        rw_auto Rw__Job *record = rw_store_read_job(store, id, NULL);
        json_object_set_new(json_object_get(content, "records"), id, rw_json_from_message(record));
        json_object_set_new(json_object_get(content, "loaded"), id,
                            json_boolean(rw_core_find(core, id) != NULL));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(FILES); i++) {
        g_autofree char *path = g_build_filename(folder, FILES[i]->short_name, NULL);
        rw_auto void *message = rw_file_read_message(path, FILES[i], NULL);
        if (message != NULL)
            json_object_set_new(json_object_get(content, "files"), FILES[i]->short_name,
                                rw_json_from_message(message));
    }
    return content;
}

/* Later releases may add fields and columns, and change nothing. */
static void assert_kept(json_t *then, json_t *now, const char *path)
{
    const char *key;
    json_t *value;
    size_t i;
    if (json_is_object(then)  ? !json_is_object(now)
        : json_is_array(then) ? !json_is_array(now) || json_array_size(then) != json_array_size(now)
                              : !json_equal(then, now))
        g_error("%s has changed; " ADVICE, path);
    json_object_foreach (then, key, value) {
        g_autofree char *inner = g_strconcat(path, ".", key, NULL);
        assert_kept(value, json_object_get(now, key), inner);
    }
    json_array_foreach (then, i, value)
        assert_kept(value, json_array_get(now, i), path);
}

/* Names and columns, since the text of an altered table differs from that of a new one. */
static char *schema_of(RwStore *store)
{
    static const char list[] =
        "SELECT group_concat(printf('%s(%s%s)', name,"
        "    (SELECT group_concat(name) FROM pragma_table_info(part.name)),"
        "    (SELECT group_concat(name) FROM pragma_index_info(part.name))), ' ') "
        "FROM (SELECT name FROM sqlite_schema ORDER BY name) AS part";
    g_autoptr(GPtrArray) rows = collect(store, list);
    return g_ptr_array_steal_index(rows, 0);
}

static void check_format(int format, RwStore *fresh, const char *scratch)
{
    g_autofree char *folder = g_strdup_printf(FORMATS "/%d", format);
    g_autofree char *stored = g_build_filename(folder, "state.db", NULL);
    g_autofree char *expected = g_build_filename(folder, "content.json", NULL);
    g_autofree char *copy = g_strdup_printf("%s/%d.db", scratch, format);
    g_autoptr(GError) error = NULL;
    rw_backup_make(stored, copy, &error);
    g_assert_no_error(error);
    g_autoptr(RwStore) store = rw_store_open(copy, &error);
    g_assert_no_error(error);
    g_autofree char *upgraded = schema_of(store), *newest = schema_of(fresh);
    if (!g_str_equal(upgraded, newest))
        g_error("%s becomes %s, not %s; " ADVICE, stored, upgraded, newest);
    g_autoptr(json_t) then = json_load_file(expected, 0, NULL);
    g_autoptr(json_t) now = read_content(store, folder);
    assert_kept(then, now, expected);
}

static void test_every_format(gconstpointer scratch)
{
    g_autofree char *path = g_build_filename(scratch, "fresh.db", NULL);
    g_autoptr(RwStore) fresh = rw_store_open(path, NULL);
    for (int format = 1; format <= number_of(fresh, "PRAGMA user_version"); format++)
        check_format(format, fresh, scratch);
}

static int write_samples(const char *scratch)
{
    g_autofree char *path = g_build_filename(scratch, "fresh.db", NULL);
    g_autoptr(RwStore) store = rw_store_open(path, NULL);
    g_autofree char *folder =
        g_strdup_printf(FORMATS "/%d", (int)number_of(store, "PRAGMA user_version"));
    rw_remove_tree(folder);
    g_assert_true(rw_make_folder(folder, NULL) && chdir(folder) == 0);
    store_full_job(store);
    store_real_jobs(store);
    rw_auto void *setting = new_full(&rw__power_settings__descriptor);
    g_assert_true(rw_store_set_drained(store, "n2", true, NULL) &&
                  rw_store_set_setting(store, "sample", setting, NULL) &&
                  rw_backup_make(path, "state.db", NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(FILES); i++) {
        rw_auto void *message = new_full(FILES[i]);
        g_assert_true(rw_file_write_message(FILES[i]->short_name, message, NULL));
    }
    g_autoptr(json_t) content = read_content(store, ".");
    puts(folder);
    return json_dump_file(content, "content.json", JSON_INDENT(1));
}

int main(int argc, char **argv)
{
    g_autofree char *scratch = g_dir_make_tmp("rankwise-formats-XXXXXX", NULL);
    bool write = g_strcmp0(argv[1], "--write") == 0;
    if (!write) {
        g_test_init(&argc, &argv, NULL);
        g_test_add_data_func("/formats/every", scratch, test_every_format);
    }
    int status = write ? write_samples(scratch) : g_test_run();
    rw_remove_tree(scratch);
    return status;
}
