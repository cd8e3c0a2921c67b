/* top: nodes, running jobs and the queue on one screen. */
#include <glib-unix.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "common/cpuset.h"
#include "common/units.h"
#include "tools/cli/commands.h"
#include "tools/cli/print.h"

/* A screen of its own, on which long lines are cut off and the cursor is hidden. */
#define ENTER_SCREEN "\033[?1049h\033[?7l\033[?25l"
#define LEAVE_SCREEN "\033[?25h\033[?7h\033[?1049l"
#define CLEAR_SCREEN "\033[H\033[J"

enum {
    BAR_WIDTH = 20,
    FRAME_LINES = 11, /* headings, gaps, and "more" under each table */
};

static uint32_t held_cores(const Rw__NodeSummary *node)
{
    g_autoptr(RwCpuSet) free = rw_cpuset_parse(node->free_cores, NULL);
    return node->cores - (uint32_t)hwloc_bitmap_weight(free);
}

static double busy_cores(const char *digits)
{
    double busy = 0;
    for (; *digits != '\0'; digits++)
        busy += g_ascii_digit_value(*digits) / 9.0;
    return busy;
}

static void add_bandwidth(RwTable *table, const Rw__NodeSummary *node)
{
    double gbs = 0;
    bool measured = false;
    RW_EACH_FIELD (Rw__NodeSummary__Domain, domain, node, domains) {
        measured |= domain->has_bandwidth_case != 0;
        gbs += domain->bandwidth_gbs;
    }
    if (measured)
        rw_table_add(table, "%.0f GB/s", gbs);
    else
        rw_table_add(table, "-");
}

static void add_node(RwTable *table, const void *item, double now G_GNUC_UNUSED)
{
    const Rw__NodeSummary *node = item;
    uint32_t held = held_cores(node);
    char bar[BAR_WIDTH + 1] = "";
    for (uint32_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = i * node->cores < held * BAR_WIDTH ? '#' : '.';
    rw_table_add(table, "%s", node->name);
    rw_table_add(table, "%s", rw_node_state(node->online, node->drained));
    rw_table_add(table, "%s %u of %u", bar, held, node->cores);
    if (*node->own_load != '\0')
        rw_table_add(table, "%.0f ours, %.0f others", busy_cores(node->own_load),
                     busy_cores(node->others_load));
    else
        rw_table_add(table, "-");
    add_bandwidth(table, node);
    rw_table_add(table, "%s",
                 node->has_watts_case ? rw_draw_text(node->watts, node->cap_watts).text : "-");
}

static void add_names(RwTable *table, const Rw__JobSummary *job)
{
    rw_table_add(table, "%s", job->id);
    rw_table_add(table, "%s", job->app);
    rw_table_add(table, "%s", job->owner);
}

static void add_running(RwTable *table, const void *item, double now)
{
    const Rw__JobSummary *job = item;
    add_names(table, job);
    rw_table_add(table, "%u", job->ranks);
    rw_table_add(table, "%zu", job->n_holdings);
    rw_table_add(table, "%s",
                 job->start_time > 0 ? rw_duration_text(now - job->start_time).text : "starting");
    rw_table_add(table, "%s",
                 job->end_time > 0 ? rw_duration_text(MAX(job->end_time - now, 0)).text : "-");
}

static void add_waiting(RwTable *table, const void *item, double now)
{
    const Rw__JobSummary *job = item;
    add_names(table, job);
    rw_table_add(table, "%s", rw_duration_text(now - job->submit_time).text);
    rw_table_add(table, "%s", job->reason);
}

typedef struct {
    const char *header;
    void (*add_row)(RwTable *table, const void *item, double now);
    GPtrArray *items;
} Section;

static void print_section(const Section *section, guint rows, double now)
{
    RwTable *table = rw_table_new(section->header);
    for (guint i = 0; i < rows; i++)
        section->add_row(table, section->items->pdata[i], now);
    putchar('\n');
    rw_table_print(table);
    if (rows < section->items->len)
        printf("and %u more\n", section->items->len - rows);
}

/* Rows are dealt out in turn, so a short section leaves more to the others. */
static void print_sections(const Section sections[3], int lines, double now)
{
    guint rows[3] = {0};
    for (int before = INT_MIN; lines != before;) {
        before = lines;
        for (int i = 0; i < 3 && lines > 0; i++) {
            bool wanted = rows[i] < sections[i].items->len;
            rows[i] += wanted;
            lines -= wanted;
        }
    }
    for (int i = 0; i < 3; i++)
        print_section(&sections[i], rows[i], now);
}

static int by_name(gconstpointer a, gconstpointer b)
{
    return strverscmp((*(Rw__NodeSummary *const *)a)->name, (*(Rw__NodeSummary *const *)b)->name);
}

static int largest_first(gconstpointer a, gconstpointer b)
{
    const Rw__JobSummary *first = *(Rw__JobSummary *const *)a,
                         *second = *(Rw__JobSummary *const *)b;
    return (int)second->ranks - (int)first->ranks ?: strverscmp(first->id, second->id);
}

static void sort_jobs(const Rw__Changes *view, GPtrArray *running, GPtrArray *waiting)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    RW_EACH_FIELD (Rw__JobSummary, job, view, jobs) {
        g_hash_table_insert(by_id, job->id, job);
        if (job->state == RW__JOB__STATE__STARTING || job->state == RW__JOB__STATE__RUNNING)
            g_ptr_array_add(running, job);
    }
    g_ptr_array_sort(running, largest_first);
    RW_EACH_FIELD (char, id, view->queue, jobs)
        if (g_hash_table_contains(by_id, id))
            g_ptr_array_add(waiting, g_hash_table_lookup(by_id, id));
}

static void print_view(RwClient *client, const Rw__Changes *view, int lines)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    uint64_t cores = 0, held = 0;
    RW_EACH_FIELD (Rw__NodeSummary, node, view, nodes) {
        g_ptr_array_add(nodes, node);
        cores += node->cores;
        held += held_cores(node);
    }
    g_ptr_array_sort(nodes, by_name);
    sort_jobs(view, running, waiting);

    printf("%s%" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT
           " cores held on %u node%s; %u running, %u waiting",
           view->simulated ? "SIMULATED: " : "", held, cores, nodes->len, rw_plural(nodes->len),
           running->len, MAX(waiting->len, view->queue->length));
    rw_auto Rw__PowerStatus *power = rw_client_call(client, "GetPower", NULL, NULL);
    if (power != NULL && power->has_watts_case)
        printf("; drawing %s", rw_draw_text(power->watts, power->settings->budget_watts).text);
    putchar('\n');
    const Section sections[] = {
        {"NODE\tSTATE\tHELD CORES\tBUSY CORES\tBANDWIDTH\tPOWER", add_node, nodes},
        {"RUNNING\tAPP\tOWNER\tRANKS\tNODES\tTIME\tEST. LEFT", add_running, running},
        {"WAITING\tAPP\tOWNER\tTIME\tREASON", add_waiting, waiting},
    };
    print_sections(sections, lines - FRAME_LINES, view->time);
}

static gboolean raise_flag(gpointer flag)
{
    *(bool *)flag = true;
    return G_SOURCE_CONTINUE;
}

static bool draw(RwClient *client, GError **error)
{
    rw_auto Rw__Changes *view = rw_client_call(client, "Watch", NULL, error);
    struct winsize window = {0};
    if (view == NULL)
        return false;
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    fputs(CLEAR_SCREEN, stdout);
    print_view(client, view, window.ws_row ?: 24);
    return fflush(stdout) == 0;
}

static void keep_drawing(RwClient *client, GError **error)
{
    static bool done, due;
    g_unix_signal_add(SIGINT, raise_flag, &done);
    g_unix_signal_add(SIGTERM, raise_flag, &done);
    g_unix_signal_add(SIGWINCH, raise_flag, &due);
    g_timeout_add(1000, raise_flag, &due);
    setvbuf(stdout, NULL, _IOFBF, 1 << 16); /* whole frames do not flicker */
    fputs(ENTER_SCREEN, stdout);
    while (!done && draw(client, error))
        for (due = false; !due && !done;)
            g_main_context_iteration(NULL, TRUE);
    fputs(LEAVE_SCREEN, stdout);
    fflush(stdout);
}

static int top(char **argv, GError **error)
{
    gboolean once = FALSE, json = FALSE;
    const GOptionEntry options[] = {
        {"once", 0, 0, G_OPTION_ARG_NONE, &once, "Print it all once, as when output is piped"},
        RW_JSON_OPTION(&json),
        {NULL},
    };
    if (!rw_cli_parse(&rw_command_top, argv, options, error))
        return RW_EXIT_FAILED;
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_IF_UP, error);
    if (client != NULL && !once && !json && isatty(STDOUT_FILENO)) {
        keep_drawing(client, error);
        return 0;
    }
    rw_auto Rw__Changes *view = client ? rw_client_call(client, "Watch", NULL, error) : NULL;
    if (view != NULL && json)
        rw_print_message(view);
    else if (view != NULL)
        print_view(client, view, INT_MAX);
    return 0;
}

const RwCliCommand rw_command_top = {
    .name = "top",
    .summary = "Watch nodes, running jobs and the queue in the terminal, until Ctrl-C",
    .examples = "  rankwise top\n"
                "  rankwise top --once\n",
    .run = top,
};
