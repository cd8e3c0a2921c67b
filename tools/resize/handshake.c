#include "tools/resize/handshake.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/handshake.h"

/* Opened once, since the program may change its environment. -1 outside rankwise. */
static int folder(void)
{
    static int fd = -2;
    if (fd == -2)
        fd = open(getenv(RW_HANDSHAKE_VARIABLE) ?: "", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd;
}

bool rankwise_handshake_is_open(void)
{
    return folder() >= 0;
}

/* Returns the length, which is 0 if the file is missing. */
static size_t read_file(const char *name, char *text, size_t size)
{
    int fd = openat(folder(), name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t length = read(fd, text, size - 1);
    close(fd);
    text[MAX(length, 0)] = '\0';
    return (size_t)MAX(length, 0);
}

/* Reads the offer only once it is ours, when no other can take its place. */
bool rankwise_handshake_accept(RankwiseOffer *offer)
{
    if (faccessat(folder(), RW_HANDSHAKE_COMMAND, F_OK, 0) < 0 ||
        renameat(folder(), RW_HANDSHAKE_OFFER, folder(), RW_HANDSHAKE_ACCEPTED) < 0)
        return false;
    char ranks[16] = "";
    read_file(RW_HANDSHAKE_ACCEPTED, ranks, sizeof ranks);
    offer->ranks = (int)strtol(ranks, NULL, 10);

    size_t length = read_file(RW_HANDSHAKE_COMMAND, offer->text, sizeof offer->text), count = 0;
    for (char *word = offer->text; word < offer->text + length; word += strlen(word) + 1)
        if (count + 1 < sizeof offer->words / sizeof *offer->words)
            offer->words[count++] = word;
    offer->words[count] = NULL;
    if (offer->ranks > 0 && count > 0)
        return true;
    rankwise_handshake_conclude(false);
    return false;
}

/* A link needs no room on the disk. */
void rankwise_handshake_conclude(bool moved)
{
    const char *name = moved ? RW_HANDSHAKE_MOVED : RW_HANDSHAKE_FAILED;
    if (linkat(folder(), RW_HANDSHAKE_COMMAND, folder(), name, 0) < 0)
        perror("rankwise: cannot report the end of the resize");
}

/* In millionths, which no locale writes differently. */
void rankwise_handshake_report(double progress)
{
    if (!(progress > 0 && progress <= 1))
        return;
    int fd = openat(folder(), RW_HANDSHAKE_PROGRESS, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    dprintf(fd, "%07de-6\n", (int)(progress * 1e6));
    close(fd);
}
