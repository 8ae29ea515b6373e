/* POSIX promises little: syncing a file keeps its bytes but not its name, and syncing a folder
 * keeps its entries but nothing of what they name. Files only grow, so a size stands for their
 * bytes. */
#include "tests/faults/disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/io/store/store.h"
#include "tests/support/support.h"

typedef struct {
    char name[NAME_MAX + 1];
    size_t inode; /* its place in `inodes` */
} entry_t;

typedef LIST(entry_t) entries_t;

typedef struct {
    ino_t number;
    int fd; /* keeps the bytes of a removed file, and its number from being used again */
    bool is_folder;
    off_t synced_size;
    entries_t synced_entries;
} inode_t;

static char watched[PATH_MAX];
static LIST(inode_t) inodes; /* the watched folder comes first */

static size_t inode_at(int parent, const char *path) {
    struct stat info;
    assert_int_equal(fstatat(parent, path, &info, 0), 0);
    for (size_t i = 0; i < inodes.count; i++) {
        if (inodes.items[i].number == info.st_ino) {
            return i;
        }
    }
    int fd = openat(parent, path, O_RDONLY);
    require(fd >= 0, "cannot open %s", path);
    list_push(&inodes,
              (inode_t){.number = info.st_ino, .fd = fd, .is_folder = S_ISDIR(info.st_mode)});
    return inodes.count - 1;
}

static entries_t read_entries(int folder) {
    entries_t entries = {0};
    int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    require(stream, "cannot list a folder");
    for (const struct dirent *found; (found = readdir(stream));) {
        if (found->d_name[0] != '.') {
            entry_t entry = {.inode = inode_at(folder, found->d_name)};
            snprintf(entry.name, sizeof entry.name, "%s", found->d_name);
            list_push(&entries, entry);
        }
    }
    closedir(stream);
    return entries;
}

void disk_watch(const char *folder) {
    disk_forget();
    assert_non_null(realpath(folder, watched));
    inode_at(AT_FDCWD, folder);
}

void disk_forget(void) {
    for (size_t i = 0; i < inodes.count; i++) {
        close(inodes.items[i].fd);
        free(inodes.items[i].synced_entries.items);
    }
    inodes.count = 0;
}

void disk_sync(int fd) {
    char path[sizeof "/proc/self/fd/-2147483648"];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    char target[PATH_MAX] = {0};
    assert_true(readlink(path, target, sizeof target - 1) > 0);
    if (!slice_starts_with(slice_of(target), slice_of(watched))) {
        return;
    }
    size_t inode = inode_at(AT_FDCWD, path);
    if (inodes.items[inode].is_folder) {
        entries_t entries = read_entries(fd);
        free(inodes.items[inode].synced_entries.items);
        inodes.items[inode].synced_entries = entries;
    } else {
        inodes.items[inode].synced_size = lseek(inodes.items[inode].fd, 0, SEEK_END);
    }
}

static void restore_file(const inode_t *file, const char *path) {
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    require(fd >= 0, "cannot make %s", path);
    assert_int_equal(sendfile(fd, file->fd, &(off_t){0}, (size_t)file->synced_size),
                     file->synced_size);
    close(fd);
}

static void restore_folder(inode_t folder, bool written_back, writeback_t writeback,
                           const char *into) {
    entries_t entries = written_back ? read_entries(folder.fd) : folder.synced_entries;
    for (size_t i = 0; i < entries.count; i++) {
        const entry_t *entry = &entries.items[i];
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", into, entry->name);
        if (inodes.items[entry->inode].is_folder) {
            assert_int_equal(mkdir(path, 0777), 0);
            bool of_versions = strcmp(entry->name, STORE_VERSIONS) == 0;
            restore_folder(inodes.items[entry->inode],
                           of_versions ? writeback.versions : writeback.others, writeback, path);
        } else {
            restore_file(&inodes.items[entry->inode], path);
        }
    }
    if (written_back) {
        free(entries.items);
    }
}

void disk_cut_power(writeback_t writeback, const char *into) {
    restore_folder(inodes.items[0], writeback.others, writeback, into);
}
