#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/error.h"
#include "common/units.h"

enum {
    MOST_BYTES = 1 << 30
};

/* A pipe or a kernel file does not know its size, and may have no end. */
static bool read_into(GString *text, const char *path, size_t most, GError **error)
{
    rw_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return rw_fail_errno(error, "cannot read %s", path);
    while (MAX(text->len, (size_t)status.st_size) <= most) {
        char piece[65536];
        ssize_t got = read(fd, piece, sizeof piece);
        if (got == 0)
            return true;
        if (got < 0 && errno != EINTR)
            return rw_fail_errno(error, "cannot read %s", path);
        g_string_append_len(text, piece, MAX(got, 0));
    }
    return rw_fail(error, RW_ERROR_INVALID, "%s: larger than %s", path, rw_bytes_text(most).text);
}

char *rw_file_read_at_most(const char *path, size_t most, size_t *size, GError **error)
{
    GString *text = g_string_new(NULL);
    bool whole = read_into(text, path, most, error);
    if (size != NULL)
        *size = text->len;
    return g_string_free(text, !whole);
}

char *rw_file_read(const char *path, size_t *size, GError **error)
{
    return rw_file_read_at_most(path, MOST_BYTES, size, error);
}

char *rw_file_read_text(const char *path, GError **error)
{
    size_t size;
    g_autofree char *text = rw_file_read(path, &size, error);
    if (text == NULL)
        return NULL;
    if (strlen(text) < size) {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID,
                    "%s: line 1: not UTF-8 text (is it UTF-16?); save it as UTF-8", path);
        return NULL;
    }
    return g_str_has_prefix(text, "\uFEFF") ? g_strdup(g_utf8_next_char(text))
                                            : g_steal_pointer(&text);
}

bool rw_write_all(int fd, const void *data, size_t size)
{
    for (const char *at = data; size > 0;) {
        ssize_t written = write(fd, at, size);
        if (written >= 0) {
            at += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){fd, POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool rw_file_poke(const char *path, const char *text, GError **error)
{
    rw_autofd int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (fd < 0 || !rw_write_all(fd, text, strlen(text)))
        return rw_fail_errno(error, "cannot write '%s' to %s", text, path);
    return true;
}

/* g_file_set_contents_full would wait for the disk whenever the file exists. */
bool rw_file_write(const char *path, const void *data, size_t size, GError **error)
{
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    rw_autofd int fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
    if (fd >= 0 && rw_write_all(fd, data, size) && rename(draft, path) == 0)
        return true;
    rw_set_errno_error(error, "cannot write %s", path);
    unlink(draft);
    return false;
}

bool rw_file_write_text(const char *path, const char *text, GError **error)
{
    return rw_file_write(path, text, strlen(text), error);
}

bool rw_file_write_words(const char *path, GStrvBuilder *words, GError **error)
{
    g_auto(GStrv) list = g_strv_builder_end(words);
    g_autoptr(GString) text = g_string_new(NULL);
    for (char **word = list; *word != NULL; word++)
        g_string_append_c(g_string_append(text, *word), '\0');
    return rw_file_write(path, text->str, text->len, error);
}

bool rw_file_write_message(const char *path, const void *message, GError **error)
{
    g_autoptr(GBytes) packed = rw_message_pack(message);
    return rw_file_write(path, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), error);
}

void *rw_file_read_message(const char *path, const ProtobufCMessageDescriptor *type, GError **error)
{
    size_t size;
    g_autofree char *data = rw_file_read(path, &size, error);
    return data != NULL ? rw_message_unpack(type, data, size, error) : NULL;
}

bool rw_make_folder(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0700) == 0 || rw_fail_errno(error, "cannot create %s", path);
}

void rw_remove_tree(const char *path)
{
    FTS *walk =
        fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    if (walk == NULL)
        return;
    dev_t device = 0;
    for (const FTSENT *entry; (entry = fts_read(walk)) != NULL;) {
        if (entry->fts_info != FTS_D) {
            remove(entry->fts_path);
            continue;
        }
        const struct stat *folder = entry->fts_statp;
        device = entry->fts_level == FTS_ROOTLEVEL ? folder->st_dev : device;
        if ((folder->st_mode & S_IRWXU) != S_IRWXU && folder->st_dev == device)
            chmod(entry->fts_path, S_IRWXU);
    }
    fts_close(walk);
}

char *rw_sibling_program(const char *name)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self != NULL ? self : "");
    return g_build_filename(folder, name, NULL);
}
