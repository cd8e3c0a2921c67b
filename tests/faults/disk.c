#include "tests/faults/disk.h"

#include <sqlite3.h>

enum {
    SECTOR_BYTES = 512,
    FULL_WRITES = 5,
};

/* One that has not been synced. Without `after`, it is a truncation at the offset. */
typedef struct {
    size_t offset, old_size;
    GBytes *before, *after;
} Change;

typedef struct {
    GByteArray *data;
    GArray *changes;
} File;

typedef struct {
    sqlite3_file base;
    File *file;
    GPtrArray *shared; /* the regions of the log's index, which die with the process */
} Handle;

static struct {
    GHashTable *files;
    GRand *dice;
    DiskFault planned;
    unsigned countdown, full_writes;
    bool dead, unpowered;
    uint64_t operations, strikes[DISK_FAULTS];
} disk;

static void change_clear(gpointer data)
{
    Change *change = data;
    g_bytes_unref(change->before);
    g_bytes_unref(change->after);
}

static void file_clear(gpointer data)
{
    File *file = data;
    g_byte_array_unref(file->data);
    g_array_unref(file->changes);
}

static void file_release(gpointer file)
{
    g_rc_box_release_full(file, file_clear);
}

static void resize(File *file, size_t size)
{
    size_t old = file->data->len;
    g_byte_array_set_size(file->data, size);
    if (size > old)
        memset(file->data->data + old, 0, size - old);
}

static void put(File *file, size_t offset, GBytes *bytes, size_t size)
{
    resize(file, MAX(file->data->len, offset + size));
    if (size > 0)
        memcpy(file->data->data + offset, g_bytes_get_data(bytes, NULL), size);
}

static void apply(File *file, const Change *change)
{
    if (change->after != NULL)
        put(file, change->offset, change->after, g_bytes_get_size(change->after));
    else
        resize(file, change->offset);
}

static void make_change(File *file, size_t offset, GBytes *after)
{
    size_t size = file->data->len, start = MIN(offset, size);
    size_t end = after != NULL ? MIN(offset + g_bytes_get_size(after), size) : size;
    Change change = {offset, size, g_bytes_new(file->data->data + start, end - start), after};
    g_array_append_val(file->changes, change);
    apply(file, &change);
}

static void lose_power(gpointer name G_GNUC_UNUSED, gpointer data, gpointer unused G_GNUC_UNUSED)
{
    File *file = data;
    const Change *changes = (Change *)file->changes->data;
    for (guint i = file->changes->len; i-- > 0;) {
        put(file, changes[i].offset, changes[i].before, g_bytes_get_size(changes[i].before));
        resize(file, changes[i].old_size);
    }
    GRand *dice = g_rand_copy(disk.dice); /* so that the order of files does not matter */
    double kept = g_rand_double_range(dice, -0.5, 1.5);
    for (guint i = 0; i < file->changes->len; i++) {
        size_t size = changes[i].after != NULL ? g_bytes_get_size(changes[i].after) : 0;
        if (g_rand_double(dice) < kept)
            apply(file, &changes[i]);
        else if (size > SECTOR_BYTES && g_rand_boolean(dice))
            put(file, changes[i].offset, changes[i].after, SECTOR_BYTES);
    }
    g_rand_free(dice);
    g_array_set_size(file->changes, 0);
}

void disk_strike(DiskFault fault)
{
    disk.strikes[fault]++;
    disk.full_writes = fault == DISK_FULL ? FULL_WRITES : 0;
    disk.dead |= fault >= DISK_KILL;
    disk.unpowered |= fault == DISK_POWER;
}

/* Whether an operation is to be carried out. */
static bool proceed(void)
{
    if (disk.dead)
        return false;
    disk.operations++;
    if (disk.countdown == 0 || --disk.countdown > 0)
        return true;
    disk_strike(disk.planned);
    return disk.planned != DISK_ERROR;
}

static int on_read(sqlite3_file *handle, void *buffer, int size, sqlite3_int64 offset)
{
    const GByteArray *data = ((Handle *)handle)->file->data;
    if (!proceed())
        return SQLITE_IOERR_READ;
    size_t found = CLAMP(data->len - offset, 0, size);
    if (found > 0)
        memcpy(buffer, data->data + offset, found);
    memset((char *)buffer + found, 0, size - found);
    return found == (size_t)size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int on_write(sqlite3_file *handle, const void *buffer, int size, sqlite3_int64 offset)
{
    if (!proceed())
        return SQLITE_IOERR_WRITE;
    if (disk.full_writes > 0) {
        disk.full_writes--;
        return SQLITE_FULL;
    }
    make_change(((Handle *)handle)->file, offset, g_bytes_new(buffer, size));
    return SQLITE_OK;
}

static int on_truncate(sqlite3_file *handle, sqlite3_int64 size)
{
    if (!proceed())
        return SQLITE_IOERR_TRUNCATE;
    make_change(((Handle *)handle)->file, size, NULL);
    return SQLITE_OK;
}

static int on_sync(sqlite3_file *handle, int flags G_GNUC_UNUSED)
{
    if (!proceed())
        return SQLITE_IOERR_FSYNC;
    g_array_set_size(((Handle *)handle)->file->changes, 0);
    return SQLITE_OK;
}

static int on_size(sqlite3_file *handle, sqlite3_int64 *size)
{
    *size = ((Handle *)handle)->file->data->len;
    return SQLITE_OK;
}

static int on_close(sqlite3_file *handle)
{
    file_release(((Handle *)handle)->file);
    g_ptr_array_unref(((Handle *)handle)->shared);
    return SQLITE_OK;
}

static int on_map(sqlite3_file *handle, int region, int size, int extend, void volatile **memory)
{
    GPtrArray *shared = ((Handle *)handle)->shared;
    while (extend && shared->len <= (guint)region)
        g_ptr_array_add(shared, g_malloc0(size));
    *memory = (guint)region < shared->len ? shared->pdata[region] : NULL;
    return SQLITE_OK;
}

/* There is one connection at a time, so locks and barriers have nothing to do. */
/* NOLINTBEGIN(misc-unused-parameters) */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
static int on_lock(sqlite3_file *handle, int level)
{
    return SQLITE_OK;
}

static int on_lock_shared(sqlite3_file *handle, int offset, int count, int flags)
{
    return SQLITE_OK;
}

static int on_check_lock(sqlite3_file *handle, int *locked)
{
    *locked = 0;
    return SQLITE_OK;
}

static void on_barrier(sqlite3_file *handle)
{
}

static int on_control(sqlite3_file *handle, int operation, void *argument)
{
    return SQLITE_NOTFOUND;
}

static int on_sector_size(sqlite3_file *handle)
{
    return SECTOR_BYTES;
}

static int on_characteristics(sqlite3_file *handle)
{
    return SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static int on_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *handle, int flags, int *given)
{
    static const sqlite3_io_methods methods = {2,
                                               on_close,
                                               on_read,
                                               on_write,
                                               on_truncate,
                                               on_sync,
                                               on_size,
                                               on_lock,
                                               on_lock,
                                               on_check_lock,
                                               on_control,
                                               on_sector_size,
                                               on_characteristics,
                                               on_map,
                                               on_lock_shared,
                                               on_barrier,
                                               on_lock};
    handle->pMethods = NULL;
    if (!proceed())
        return SQLITE_CANTOPEN;
    File *file = name != NULL ? g_hash_table_lookup(disk.files, name) : NULL;
    if (file != NULL) {
        g_rc_box_acquire(file);
    } else {
        file = g_rc_box_new(File);
        *file = (File){g_byte_array_sized_new(1), g_array_new(FALSE, FALSE, sizeof(Change))};
        g_array_set_clear_func(file->changes, change_clear);
        if (name != NULL)
            g_hash_table_insert(disk.files, g_strdup(name), g_rc_box_acquire(file));
    }
    *(Handle *)handle = (Handle){{&methods}, file, g_ptr_array_new_with_free_func(g_free)};
    if (given != NULL)
        *given = flags;
    return SQLITE_OK;
}

static int on_delete(sqlite3_vfs *vfs, const char *name, int sync_folder)
{
    if (!proceed())
        return SQLITE_IOERR_DELETE;
    g_hash_table_remove(disk.files, name);
    return SQLITE_OK;
}

static int on_access(sqlite3_vfs *vfs, const char *name, int flags, int *found)
{
    const File *file = g_hash_table_lookup(disk.files, name);
    *found = file != NULL && file->data->len > 0;
    return SQLITE_OK;
}
#pragma GCC diagnostic pop
/* NOLINTEND(misc-unused-parameters) */

void disk_reset(GRand *dice)
{
    static sqlite3_vfs vfs;
    if (vfs.zName == NULL) {
        vfs = *sqlite3_vfs_find(NULL);
        vfs.zName = "test";
        vfs.szOsFile = sizeof(Handle);
        vfs.xOpen = on_open;
        vfs.xDelete = on_delete;
        vfs.xAccess = on_access;
        sqlite3_vfs_register(&vfs, true);
    }
    g_clear_pointer(&disk.files, g_hash_table_unref);
    disk =
        (typeof(disk)){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, file_release), dice};
}

void disk_plan(DiskFault fault, unsigned count)
{
    disk.planned = fault;
    disk.countdown = count;
}

uint64_t disk_operations(void)
{
    return disk.operations;
}

uint64_t disk_strikes(DiskFault fault)
{
    return disk.strikes[fault];
}

bool disk_is_dead(void)
{
    return disk.dead;
}

void disk_revive(void)
{
    if (disk.unpowered)
        g_hash_table_foreach(disk.files, lose_power, NULL);
    disk.dead = disk.unpowered = false;
}
