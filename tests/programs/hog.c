/* hog PRIVATE SHARED PROCESSES GATE: each process touches PRIVATE MiB of its own and SHARED MiB
 * that all have in common, says so, and waits for the file GATE. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static char *reserve(size_t bytes, int kind)
{
    return mmap(NULL, bytes + 1, PROT_READ | PROT_WRITE, kind | MAP_ANONYMOUS, -1, 0);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    size_t own = strtoul(argv[1], NULL, 10) << 20, common = strtoul(argv[2], NULL, 10) << 20;
    char *shared = reserve(common, MAP_SHARED);
    for (long left = strtol(argv[3], NULL, 10); left > 1 && fork() == 0; left--)
        continue;
    memset(shared, 1, common);
    memset(reserve(own, MAP_PRIVATE), 1, own);
    puts("full");
    fflush(stdout);
    while (access(argv[4], F_OK) < 0)
        usleep(20000);
    wait(NULL);
    return 0;
}
