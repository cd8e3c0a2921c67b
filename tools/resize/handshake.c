#include "tools/resize/handshake.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/handshake.h"

/* Only rank 0 need have it. */
static int folder(void)
{
    static int fd = -2;
    if (fd == -2)
        fd = open(getenv(RW_HANDSHAKE_VARIABLE) ?: "", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd;
}

bool rankwise_handshake_is_open(void)
{
    return getenv(RW_HANDSHAKE_VARIABLE) != NULL;
}

/* Returns the length, which is 0 if the file is missing or too long. */
static size_t read_file(const char *name, char *text, size_t size)
{
    int fd = openat(folder(), name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    size_t length = (size_t)read(fd, text, size);
    close(fd);
    length = length < size ? length : 0;
    text[length] = '\0';
    return length;
}

static bool read_hosts(RankwiseOffer *offer)
{
    static char text[1 << 17];
    char *at = text;
    read_file(RW_HANDSHAKE_ACCEPTED, text, sizeof text);
    int total = offer->ranks[0] = (int)strtol(at, &at, 10), count = 0;
    offer->hosts[0] = NULL;
    for (; *at == '\n' && strchr(at, ' ') != NULL && count < RANKWISE_MOST_HOSTS; count++) {
        at++;
        offer->hosts[count] = strsep(&at, " ");
        total -= offer->ranks[count] = (int)strtol(at, &at, 10);
    }
    offer->n_hosts = count ?: 1;
    return count > 0 ? total == 0 : total > 0;
}

static bool read_command(RankwiseOffer *offer)
{
    static char text[1 << 17];
    size_t length = read_file(RW_HANDSHAKE_COMMAND, text, sizeof text), count = 0;
    for (char *word = text; word < text + length; word += strlen(word) + 1) {
        if (count + 1 == RANKWISE_MOST_WORDS)
            return false;
        offer->words[count++] = word;
    }
    offer->words[count] = NULL;
    return count > 0;
}

/* Reads the offer only once it is ours, when no other can take its place. */
bool rankwise_handshake_accept(RankwiseOffer *offer)
{
    if (faccessat(folder(), RW_HANDSHAKE_COMMAND, F_OK, 0) < 0 ||
        renameat(folder(), RW_HANDSHAKE_OFFER, folder(), RW_HANDSHAKE_ACCEPTED) < 0)
        return false;
    if (read_hosts(offer) && read_command(offer))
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
