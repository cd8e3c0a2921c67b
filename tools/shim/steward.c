/* The pods' side of common/steward.h. */
#include "common/steward.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/handshake.h"
#include "tools/shim/commands.h"

#define AT(file) RW_STEWARD_FOLDER "/" file
#define PROGRAM AT("program") /* rank 0's directory and words, each ended by NUL */
#define DRAFT AT("draft")

enum {
    IDLE_MICROSECONDS = 100000,
    WATCH_MICROSECONDS = 10000,
    REPEAT_SECONDS = 5,
    TEXT_BYTES = 1 << 18, /* the most that a pod's annotations hold */
};

typedef struct {
    const char *shim, *offers;
    unsigned long id;
    const char *state;
    bool posted;
    RwPatience offered, accepted, told;
    double pause;
} Steward;

/* Unlike the shim's commands the steward stays, so it must not allocate. */
static size_t read_into(const char *path, char *text, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd >= 0 ? read(fd, text, size - 1) : 0;
    if (fd >= 0)
        close(fd);
    length = length > 0 ? length : 0;
    text[length] = '\0';
    return (size_t)length;
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static bool publish(FILE *draft, const char *path)
{
    return fclose(draft) == 0 && rename(DRAFT, path) == 0;
}

static void put_word(FILE *file, const char *word)
{
    fwrite(word, 1, strlen(word) + 1, file);
}

void rw_steward_note_program(char **words)
{
    FILE *draft = fopen(PROGRAM ".new", "we");
    if (draft == NULL)
        return;
    put_word(draft, get_current_dir_name() ?: ".");
    for (; *words != NULL; words++)
        put_word(draft, *words);
    if (fclose(draft) == 0)
        rename(PROGRAM ".new", PROGRAM);
}

static bool write_command(const Steward *steward, const char *map)
{
    static char program[TEXT_BYTES];
    size_t length = read_into(PROGRAM, program, sizeof program);
    FILE *draft = length > 0 ? fopen(DRAFT, "we") : NULL;
    if (draft == NULL)
        return false;
    put_word(draft, steward->shim);
    put_word(draft, RW_SHIM_MOVED);
    put_word(draft, map);
    fwrite(program, 1, length, draft);
    return publish(draft, AT(RW_HANDSHAKE_COMMAND));
}

/* `details` are the annotation's lines after the first. Fails until rank 0 has started. */
static bool post(const Steward *steward, unsigned long ranks, char *details)
{
    const char *map = strsep(&details, "\n");
    if (details != NULL && !write_command(steward, map))
        return false;
    FILE *draft = fopen(DRAFT, "we");
    if (draft == NULL)
        return false;
    fprintf(draft, "%lu\n%s", ranks, details ?: "");
    return publish(draft, AT(RW_HANDSHAKE_OFFER));
}

static void tell(Steward *steward, const char *state)
{
    char progress[32];
    read_into(AT(RW_HANDSHAKE_PROGRESS), progress, sizeof progress);
    steward->state = state;
    steward->told = rw_patience(REPEAT_SECONDS);
    dprintf(STDOUT_FILENO, RW_STEWARD_NEWS, strtod(progress, NULL), steward->id, state,
            steward->pause);
}

static bool is(const Steward *steward, const char *state)
{
    return strcmp(steward->state, state) == 0;
}

/* A program that is saving already has thereby accepted this offer too. */
static void begin(Steward *steward, unsigned long id)
{
    if (is(steward, RW_HANDSHAKE_MOVED) || is(steward, RW_HANDSHAKE_FAILED))
        unlink(AT(RW_HANDSHAKE_ACCEPTED));
    unlink(AT(RW_HANDSHAKE_MOVED));
    unlink(AT(RW_HANDSHAKE_FAILED));
    *steward = (Steward){steward->shim, steward->offers, id, .offered = rw_patience(0)};
    tell(steward, RW_STEWARD_OPEN);
}

static void await_acceptance(Steward *steward)
{
    bool late = rw_patience_left(&steward->offered) < 0;
    if (late)
        unlink(AT(RW_HANDSHAKE_OFFER));
    steward->accepted = rw_patience(0);
    if (exists(AT(RW_HANDSHAKE_ACCEPTED)))
        tell(steward, RW_HANDSHAKE_ACCEPTED);
    else if (late)
        tell(steward, RW_STEWARD_UNANSWERED);
}

static void await_move(Steward *steward)
{
    steward->pause = -rw_patience_left(&steward->accepted);
    if (exists(AT(RW_HANDSHAKE_MOVED)))
        tell(steward, RW_HANDSHAKE_MOVED);
    else if (exists(AT(RW_HANDSHAKE_FAILED)))
        tell(steward, RW_HANDSHAKE_FAILED);
}

static void look(Steward *steward)
{
    static char text[TEXT_BYTES];
    char *at = text;
    read_into(steward->offers, text, sizeof text);
    unsigned long id = strtoul(at, &at, 10), ranks = strtoul(at, &at, 10);
    bool moving = is(steward, RW_HANDSHAKE_ACCEPTED) && exists(AT(RW_HANDSHAKE_COMMAND));
    if (id > 0 && id != steward->id && !moving)
        begin(steward, id);

    if (is(steward, RW_STEWARD_OPEN) && id == steward->id) {
        steward->offered.seconds = strtod(at, &at);
        steward->posted = steward->posted || post(steward, ranks, at + (*at == '\n'));
        await_acceptance(steward);
    } else if (is(steward, RW_HANDSHAKE_ACCEPTED)) {
        await_move(steward);
    }
    if (rw_patience_left(&steward->told) < 0)
        tell(steward, steward->state);
}

_Noreturn static void serve(const char *folder)
{
    Steward steward = {rw_format("%s/shim", folder), rw_format("%s/" RW_STEWARD_FILE, folder),
                       .state = "none"};
    for (;;) {
        look(&steward);
        bool busy = is(&steward, RW_STEWARD_OPEN) || is(&steward, RW_HANDSHAKE_ACCEPTED);
        usleep(busy ? WATCH_MICROSECONDS : IDLE_MICROSECONDS);
    }
}

/* Ranks may run as another user than sshd. Without a steward the job merely keeps its size. */
int rw_shim_steward(const char *folder, char **words)
{
    mode_t mask = umask(0);
    mkdir(RW_STEWARD_FOLDER, 0777);
    if (fork() == 0)
        serve(folder);
    umask(mask);
    execvp(words[0], words);
    rw_die("execute", words[0]);
}
