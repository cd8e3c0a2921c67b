/* rankwise-shim: stands between mpirun and a rank, to bind the rank to its CPUs and memory. */
#include <libgen.h>
#include <string.h>

#include "common/steps.h"
#include "tools/shim/commands.h"

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int fewest_words;
        int (*run)(const char *folder, char **words);
    } commands[] = {
        {"rank", 1, rw_shim_rank},       {"daemon", 1, rw_shim_daemon},
        {"confirm", 0, rw_shim_confirm}, {"launch", 2, rw_shim_launch},
        {"steward", 1, rw_shim_steward}, {RW_SHIM_MOVED, 3, rw_shim_moved},
        {"init", 1, rw_shim_init},
    };
    const char *folder = dirname(rw_format("%s", argv[0]));
    if (strcmp(basename(argv[0]), "ssh") == 0)
        return rw_shim_ssh(folder, argv + 1);
    if (strcmp(basename(argv[0]), RW_BINDER_NAME) == 0 && argc > 1)
        return rw_shim_bind_rank(argv + 1);
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (argc - 2 >= commands[i].fewest_words && strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(folder, argv + 2);
    return rw_shim_local(argc, argv);
}
