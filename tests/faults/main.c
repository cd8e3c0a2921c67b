/* The fault simulation's command line. A failure prints the arguments that repeat it. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "common/file.h"
#include "tests/faults/world.h"

static char reminder[200];

static void remind(int number)
{
    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, reminder, strlen(reminder));
    signal(number, SIG_DFL);
    raise(number);
}

static void ignore(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
                   const char *message G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED)
{
}

static void print_tally(const Scenario *scenario, const Tally *tally)
{
    const struct {
        const char *name;
        uint64_t count;
    } rows[] = {
        {"succeeded", tally->ended[RW__JOB__STATE__SUCCEEDED]},
        {"failed", tally->ended[RW__JOB__STATE__FAILED]},
        {"cancelled", tally->ended[RW__JOB__STATE__CANCELLED]},
        {"requeued", tally->requeued},
        {"resized", tally->resized},
        {"steps", tally->steps},
        {"kills", disk_strikes(DISK_KILL)},
        {"power_cuts", disk_strikes(DISK_POWER)},
        {"disk_errors", disk_strikes(DISK_ERROR)},
        {"full_disks", disk_strikes(DISK_FULL)},
        {"broken_streams", tally->broken},
        {"repeated_messages", tally->repeated},
        {"partitions", tally->partitions},
        {"reboots", tally->reboots},
        {"clock_jumps", tally->jumps},
        {"digest", tally->digest},
    };
    printf("{\"seed\": %u", scenario->seed);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        printf(", \"%s\": %" PRIu64, rows[i].name, rows[i].count);
    puts("}");
}

static Tally run(const Scenario *scenario)
{
    g_snprintf(reminder, sizeof reminder, "to repeat this: %s --seed %u --jobs %u%s\n",
               g_get_prgname(), scenario->seed, scenario->jobs,
               scenario->stormy ? "" : " --in-turn");
    return world_run(scenario);
}

static void fail_each_in_turn(Scenario scenario)
{
    uint64_t operations = run(&scenario).operations, strikes = 0;
    for (scenario.operation = 1; scenario.operation <= operations; scenario.operation++) {
        for (scenario.fault = 0; scenario.fault < DISK_FAULTS; scenario.fault++) {
            run(&scenario);
            strikes += disk_strikes(scenario.fault) > (scenario.fault == DISK_POWER);
        }
    }
    printf("{\"operations\": %" PRIu64 ", \"faults\": %" PRIu64 "}\n", operations, strikes);
}

int main(int argc, char **argv)
{
    int seed = 1, seeds = 1, jobs = 1000;
    gboolean in_turn = FALSE;
    const GOptionEntry entries[] = {
        {"seed", 0, 0, G_OPTION_ARG_INT, &seed, "The first seed (default: 1)", "N"},
        {"seeds", 0, 0, G_OPTION_ARG_INT, &seeds, "How many to run (default: 1)", "N"},
        {"jobs", 0, 0, G_OPTION_ARG_INT, &jobs, "For each seed (default: 1000)", "N"},
        {"in-turn", 0, 0, G_OPTION_ARG_NONE, &in_turn,
         "In place of random faults, a run for each disk operation and each way that it can fail"},
        {NULL},
    };
    g_autoptr(GOptionContext) options = g_option_context_new(NULL);
    g_option_context_add_main_entries(options, entries, NULL);
    g_autofree char *folder = g_dir_make_tmp("rankwise-faults-XXXXXX", NULL);
    REQUIRE(g_option_context_parse(options, &argc, &argv, NULL) && chdir(folder) == 0,
            "see --help");

    /* GLib shifts its timers by a hash of these. */
    g_unsetenv("DBUS_SESSION_BUS_ADDRESS");
    g_unsetenv("HOSTNAME");
    g_log_set_handler(NULL, G_LOG_LEVEL_MESSAGE | G_LOG_LEVEL_WARNING, ignore, NULL);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    for (const int *number = (int[]){SIGABRT, SIGTRAP, SIGSEGV, SIGFPE, 0}; *number != 0; number++)
        signal(*number, remind);

    for (int i = 0; i < seeds; i++) {
        Scenario scenario = {seed + i, jobs, !in_turn};
        if (in_turn) {
            fail_each_in_turn(scenario);
        } else {
            Tally tally = run(&scenario);
            print_tally(&scenario, &tally);
        }
    }
    rw_remove_tree(folder);
    return 0;
}
