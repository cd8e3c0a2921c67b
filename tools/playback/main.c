/* rankwise-playback: runs the agent's governor on a simulated job, whose speed and power at each
 * setting come from a table that the governor never sees. tools/bench/energy drives it.
 *
 * Standard input has a line "SETTING SECONDS WATTS" for each setting, lowest first. A setting is a
 * fraction of the job's free power or frequency. For each run it prints the job's time and energy
 * as fractions of the last line's, and the slowdown that the governor believes it caused. */
#include <math.h>
#include <stdio.h>

#include "agent/power/governor.h"

/* As the agent samples: a timer that is set again after each sample. */
static const double SAMPLE_SECONDS = 1.002;
/* A new setting takes hold this late. */
static const double LAG_SECONDS = 0.3;
static const double POWER_NOISE = 0.01;

typedef struct {
    double setting, seconds, watts;
} Row;

static double allowed = 0.1, noise = 0.03, swing, hidden, report_seconds;
static int runs = 20, nodes = 1;
static gboolean stepped;

typedef struct {
    RwGovernor *governor;
    RwVerdict verdict;
    double next_sample;
    double level, takes_hold;
    double since, signal, joules; /* of the span that is under way */
} Node;

static Row row_at(const GArray *table, double level)
{
    const Row *rows = (const Row *)table->data;
    guint above = 0;
    while (above < table->len && rows[above].setting <= level)
        above++;
    if (level >= 1 || above == table->len)
        return rows[table->len - 1];
    if (above == 0 || stepped)
        return rows[MAX(above, 1) - 1];
    Row low = rows[above - 1], high = rows[above];
    double along = (level - low.setting) / (high.setting - low.setting);
    return (Row){level, low.seconds + along * (high.seconds - low.seconds),
                 low.watts + along * (high.watts - low.watts)};
}

static double jitter(GRand *dice, double deviation)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(dice)));
    return exp(deviation * radius * cos(2 * G_PI * g_rand_double(dice)));
}

/* As the coordinator relays it. */
static double agreement_of(const Node *all)
{
    double agreed = 0;
    for (int i = 0; nodes > 1 && i < nodes; i++)
        agreed = MAX(agreed, all[i].verdict.proposal);
    return agreed;
}

static void sample(Node *node, RwTerms terms, GRand *dice, double now)
{
    double seconds = now - node->since;
    node->next_sample += SAMPLE_SECONDS;
    if (seconds < report_seconds)
        return;
    RwSpan span = {node->since, now, node->signal / seconds * jitter(dice, noise),
                   node->joules / seconds * jitter(dice, POWER_NOISE)};
    node->verdict = rw_governor_step(node->governor, terms, span, now);
    node->takes_hold = now + LAG_SECONDS;
    node->since = now;
    node->signal = node->joules = 0;
}

/* The job goes at the pace of its slowest node. In every other phase of its work, the same progress
 * makes a stronger signal. */
static void run(const GArray *table, GRand *dice)
{
    const double step = 0.05;
    Row free = row_at(table, 1);
    double start = g_rand_double_range(dice, 1.7e9, 1.8e9), now = start;
    double phase_seconds = g_rand_double_range(dice, 3, 60), joules = 0;
    g_autofree Node *all = g_new0(Node, nodes);
    for (Node *node = all; node < all + nodes; node++)
        *node =
            (Node){rw_governor_new(), {1, 1}, start + 1 + g_rand_double(dice), 1, .since = start};

    for (double done = 0; done < free.seconds; now += step) {
        double pace = G_MAXDOUBLE;
        for (Node *node = all; node < all + nodes; node++) {
            node->level = now >= node->takes_hold ? node->verdict.level : node->level;
            pace = MIN(pace, free.seconds / row_at(table, node->level).seconds);
        }
        done += pace * step;
        RwTerms terms = {allowed, g_array_index(table, Row, 0).setting, 1, agreement_of(all)};
        for (Node *node = all; node < all + nodes; node++) {
            double watts = row_at(table, node->level).watts;
            joules += watts * step / nodes;
            node->joules += (watts - hidden * free.watts) * step;
            node->signal += pace * step * (1 + swing * ((int)(done / phase_seconds) % 2));
            if (now + step >= node->next_sample)
                sample(node, terms, dice, now + step);
        }
    }
    printf("%f %f %f\n", (now - start) / free.seconds, joules / free.seconds / free.watts,
           all->verdict.lost_seconds / free.seconds);
    for (Node *node = all; node < all + nodes; node++)
        rw_governor_free(node->governor);
}

int main(int argc, char **argv)
{
    const GOptionEntry entries[] = {
        {"allowed", 0, 0, G_OPTION_ARG_DOUBLE, &allowed, "The allowed slowdown"},
        {"noise", 0, 0, G_OPTION_ARG_DOUBLE, &noise, "Of each reading of progress"},
        {"swing", 0, 0, G_OPTION_ARG_DOUBLE, &swing, "Of the signal between the job's phases"},
        {"hidden", 0, 0, G_OPTION_ARG_DOUBLE, &hidden, "The part of the watts that no sensor sees"},
        {"report-seconds", 0, 0, G_OPTION_ARG_DOUBLE, &report_seconds, "Between signs of progress"},
        {"stepped", 0, 0, G_OPTION_ARG_NONE, &stepped, "Only the table's own settings exist"},
        {"nodes", 0, 0, G_OPTION_ARG_INT, &nodes, "Each has a governor of its own"},
        {"runs", 0, 0, G_OPTION_ARG_INT, &runs, "Each with other noise"},
        {NULL},
    };
    g_autoptr(GOptionContext) options = g_option_context_new("< TABLE");
    g_option_context_add_main_entries(options, entries, NULL);
    g_autoptr(GArray) table = g_array_new(FALSE, FALSE, sizeof(Row));
    bool parsed = g_option_context_parse(options, &argc, &argv, NULL);
    for (char line[256], *at; parsed && (at = fgets(line, sizeof line, stdin)) != NULL;) {
        Row row = {.setting = g_ascii_strtod(at, &at)};
        row.seconds = g_ascii_strtod(at, &at);
        row.watts = g_ascii_strtod(at, &at);
        parsed = row.setting > 0 && row.seconds > 0 && row.watts > 0;
        g_array_append_val(table, row);
    }
    if (!parsed || table->len == 0 || nodes < 1) {
        fputs("rankwise-playback: a wrong option or table\n", stderr);
        return 2;
    }
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int i = 0; i < runs; i++)
        run(table, dice);
    return 0;
}
