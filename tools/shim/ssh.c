/* Spares a launch its need for cluster DNS, which learns of a pod late, and may then go on saying
 * for half a minute that there is none. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/shim/commands.h"

static bool names(const char *host, const char *pod, size_t length)
{
    return strcspn(host, ".:") == length && strncmp(host, pod, length) == 0;
}

bool rw_names_this_pod(const char *host)
{
    char own[HOST_NAME_MAX + 1] = "";
    gethostname(own, sizeof own);
    return names(host, own, strcspn(own, "."));
}

/* The address of the first word that names a worker, or NULL. */
static const char *find_address(const char *folder, char **words)
{
    const char *lines = rw_slurp(rw_format("%s/addresses", folder), NULL);
    for (char **word = words; *word != NULL; word++) {
        for (const char *line = lines; *line != '\0'; line += strspn(line, "\n")) {
            size_t name = strcspn(line, " \n"), length = strcspn(line, "\n");
            if (name < length && names(*word, line, name))
                return strndup(line + name + 1, length - name - 1);
            line += length;
        }
    }
    return NULL;
}

/* Hydra tells its proxy to call back by name. It cannot parse an IPv6 address there. */
static void give_own_address(char **words)
{
    const char *own = getenv("RANKWISE_POD_IP");
    if (own == NULL || strchr(own, ':') != NULL)
        return;
    for (char **word = words; word[0] != NULL && word[1] != NULL; word++)
        if ((strcmp(*word, "--control-port") == 0 || strcmp(*word, "--upstream-host") == 0) &&
            rw_names_this_pod(word[1]))
            word[1] = rw_format("%s%s", own, strchrnul(word[1], ':'));
}

int rw_shim_ssh(const char *folder, char **words)
{
    size_t count = 0;
    while (words[count] != NULL)
        count++;
    const char *address = find_address(folder, words);
    give_own_address(words);

    char **argv = rw_allocate(count + 3, sizeof *argv), **at = argv;
    *at++ = "ssh";
    if (address != NULL)
        *at++ = rw_format("-oHostName=%s", address);
    memcpy(at, words, count * sizeof *words);
    execvp("ssh", argv);
    rw_die("execute", "ssh");
}
