/* Whole files, for state on disk and for the kernel's own. */
#pragma once
#include "common/message.h"

/* NUL-terminated. Errors name the path, and a missing file is RW_ERROR_NOT_FOUND. */
char *rw_file_read(const char *path, size_t *size, GError **error);
/* Likewise, with a limit other than 1 GiB. */
char *rw_file_read_at_most(const char *path, size_t most, size_t *size, GError **error);
/* For a file that a user has saved. It drops a byte order mark, and refuses a NUL. */
char *rw_file_read_text(const char *path, GError **error);

/* One write to an existing file, as /sys and cgroups want it. errno is kept. */
bool rw_file_poke(const char *path, const char *text, GError **error);

/* Replaces a private file whole or not at all. It outlives the process, but not a power cut. */
bool rw_file_write(const char *path, const void *data, size_t size, GError **error);
bool rw_file_write_text(const char *path, const char *text, GError **error);
/* Each ended by NUL. Empties the builder. */
bool rw_file_write_words(const char *path, GStrvBuilder *words, GError **error);
bool rw_file_write_message(const char *path, const void *message, GError **error);
void *rw_file_read_message(const char *path, const ProtobufCMessageDescriptor *type,
                           GError **error);

bool rw_write_all(int fd, const void *data, size_t size);

/* Makes a private folder and its parents. */
bool rw_make_folder(const char *path, GError **error);
/* Removes what it can, read-only folders too, following no link and crossing no mount. */
void rw_remove_tree(const char *path);

/* The path of another of our programs, which lie side by side. */
char *rw_sibling_program(const char *name);
