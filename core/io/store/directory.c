/* A file is written under _drafts, synced, and then linked to its name: link() refuses a name that
 * is taken, where rename() would replace it.
 *
 * Each open store holds a shared flock on the folder. So a store that can make its lock exclusive
 * is alone, and may remove the drafts of killed commands, or a folder that was never used. */
#include "core/io/store/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/system.h"
#include "core/io/store/space.h"

/* The reserve lies among the drafts, which no copy takes and any version of tutti may remove. */
#define RESERVE STORE_DRAFTS "/reserve"

typedef struct {
    store_t store;
    arena_t arena;
    const char *path; /* absolute, since the process may change its directory */
    int root;
    bool tidies;
    LIST(const char *) made; /* the folders that opening made, outermost first */
} directory_t;

typedef struct {
    char text[sizeof STORE_DRAFTS + 33];
} draft_name_t;

static int root_of(const store_t *store) {
    return ((const directory_t *)store)->root;
}

static int open_folder(int parent, const char *path) {
    return openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool directory_sync(int parent, const char *path) {
    int fd = open_folder(parent, path);
    if (fd < 0) {
        return false;
    }
    bool synced = fsync(fd) == 0;
    close(fd);
    return synced;
}

/* This and read_names return false with errno set. */
static bool ensure_folder(int root, const char *folder) {
    return mkdirat(root, folder, 0777) == 0 || errno == EEXIST;
}

static bool read_names(int parent, const char *folder, size_t most, listing_t *out,
                       arena_t *arena) {
    *out = (listing_t){0};
    int fd = open_folder(parent, folder);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    if (!stream) {
        return errno == ENOENT;
    }
    errno = 0;
    for (const struct dirent *entry; out->count < most && (entry = readdir(stream)); errno = 0) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            arena_push(
                arena, out->files, out->count,
                (struct listed_file){.name = arena_printf(arena, "%s/%s", folder, entry->d_name)});
        }
    }
    bool complete = errno == 0;
    closedir(stream);
    return complete;
}

static draft_name_t draft_name(draft_t draft) {
    draft_name_t name;
    snprintf(name.text, sizeof name.text, STORE_DRAFTS "/%016" PRIx64 "%016" PRIx64, draft.owner,
             draft.key);
    return name;
}

static status_t open_draft(store_t *store, draft_t *draft, int flags, failure_t *err) {
    int root = root_of(store);
    draft->fd = ensure_folder(root, STORE_DRAFTS)
                    ? openat(root, draft_name(*draft).text, flags | O_CREAT | O_CLOEXEC, 0666)
                    : -1;
    return draft->fd < 0 ? failure_errno(err, "write to %s", store->location) : STATUS_OK;
}

static status_t start_draft(store_t *store, draft_t *out, failure_t *err) {
    *out = (draft_t){.key = entropy_u64(), .owner = store->owner};
    return open_draft(store, out, O_WRONLY | O_EXCL, err);
}

status_t directory_resume_draft(store_t *store, uint64_t key, draft_t *out, failure_t *err) {
    *out = (draft_t){.key = key};
    for (;;) {
        TRY(open_draft(store, out, O_RDWR | O_APPEND, err));
        TEMP_FAILURE_RETRY(flock(out->fd, LOCK_EX));
        struct stat held;
        struct stat named;
        bool is_named = fstat(out->fd, &held) == 0 &&
                        fstatat(root_of(store), draft_name(*out).text, &named, 0) == 0 &&
                        named.st_ino == held.st_ino;
        if (is_named && held.st_nlink == 1) {
            return STATUS_OK;
        }
        /* It has been published, and must not be written to again. */
        if (is_named && unlinkat(root_of(store), draft_name(*out).text, 0)) {
            close(out->fd);
            return failure_errno(err, "write to %s", store->location);
        }
        close(out->fd);
    }
}

static void abandon(store_t *store, draft_t draft) {
    unlinkat(root_of(store), draft_name(draft).text, 0);
    close(draft.fd);
}

/* Uses up the draft. The root is synced every time, since the process that made the subfolder may
 * have died before syncing. */
static status_t link_draft(store_t *store, draft_t draft, const char *name, bool syncs,
                           failure_t *err) {
    int root = root_of(store);
    char folder[NAME_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s", (int)strcspn(name, "/"), name);
    bool linked = (!syncs || fsync(draft.fd) == 0) && ensure_folder(root, folder) &&
                  (!syncs || fsync(root) == 0) &&
                  linkat(root, draft_name(draft).text, root, name, 0) == 0 &&
                  (!syncs || directory_sync(root, folder));
    status_t status = linked            ? STATUS_OK
                      : errno == EEXIST ? failure_set(err, STATUS_CONFLICT, "%s/%s exists already",
                                                      store->location, name)
                                        : failure_errno(err, "write %s/%s", store->location, name);
    abandon(store, draft);
    return status;
}

static status_t publish(store_t *store, draft_t draft, const char *name, failure_t *err) {
    return link_draft(store, draft, name, true, err);
}

static status_t publish_unsynced(store_t *store, draft_t draft, const char *name, failure_t *err) {
    return link_draft(store, draft, name, false, err);
}

/* The kernel may refuse a link to another user's file, or to one that has too many. */
static status_t link_file(store_t *store, const char *from, const char *to, bool *linked,
                          failure_t *err) {
    int root = root_of(store);
    char folder[NAME_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s", (int)strcspn(to, "/"), to);
    *linked = linkat(root, from, root, to, 0) == 0;
    bool succeeded = *linked ? directory_sync(root, folder) : errno == EPERM || errno == EMLINK;
    return succeeded ? STATUS_OK : failure_errno(err, "link %s/%s", store->location, from);
}

static status_t sync_folder(store_t *store, const char *folder, failure_t *err) {
    return directory_sync(root_of(store), folder)
               ? STATUS_OK
               : failure_errno(err, "sync %s/%s", store->location, folder);
}

static status_t open_file(store_t *store, const char *name, int *fd, failure_t *err) {
    *fd = openat(root_of(store), name, O_RDONLY | O_CLOEXEC);
    return *fd < 0 ? failure_errno(err, "open %s/%s", store->location, name) : STATUS_OK;
}

static status_t look_up(store_t *store, const char *name, struct stat *info, bool *exists,
                        failure_t *err) {
    *exists = fstatat(root_of(store), name, info, AT_SYMLINK_NOFOLLOW) == 0;
    return *exists || errno == ENOENT ? STATUS_OK
                                      : failure_errno(err, "look for %s/%s", store->location, name);
}

static status_t file_exists(store_t *store, const char *name, bool *exists, failure_t *err) {
    struct stat info;
    return look_up(store, name, &info, exists, err);
}

static status_t list(store_t *store, const char *folder, listing_t *out, arena_t *arena,
                     failure_t *err) {
    listing_t names;
    if (!read_names(root_of(store), folder, SIZE_MAX, &names, arena)) {
        return failure_errno(err, "list %s/%s", store->location, folder);
    }
    sort_array(names.files, names.count, sizeof *names.files, slice_compare_indirect);
    *out = (listing_t){.files = names.files, .now_ns = clock_wall_ns()};
    for (size_t i = 0; i < names.count; i++) {
        slice_t name = names.files[i].name;
        struct stat info;
        bool still_there;
        TRY(look_up(store, name.data, &info, &still_there, err));
        if (still_there) {
            out->files[out->count++] =
                (struct listed_file){name, (uint64_t)info.st_size,
                                     info.st_mtim.tv_sec * SECOND_NS + info.st_mtim.tv_nsec};
        }
    }
    return STATUS_OK;
}

static status_t remove_file(store_t *store, const char *name, failure_t *err) {
    return unlinkat(root_of(store), name, 0) == 0 || errno == ENOENT
               ? STATUS_OK
               : failure_errno(err, "remove %s/%s", store->location, name);
}

static bool is_still_at(int fd, const char *path) {
    struct stat held;
    struct stat named;
    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && named.st_dev == held.st_dev &&
           named.st_ino == held.st_ino;
}

static status_t check_path(store_t *store, failure_t *err) {
    return is_still_at(root_of(store), ((directory_t *)store)->path)
               ? STATUS_OK
               : failure_set(err, STATUS_MISMATCH,
                             "%s has been moved, removed or replaced since this process opened "
                             "it; restart the process to use what is there now",
                             store->location);
}

/* Each open store holds a read lock on the byte of the root whose offset is its `owner`. The test
 * takes a new descriptor, since a descriptor never conflicts with its own lock. */
static owner_state_t owner_state(store_t *store, uint64_t owner) {
    struct flock lock = {.l_type = F_WRLCK, .l_start = (off_t)(owner & INT64_MAX), .l_len = 1};
    int fd = open_folder(root_of(store), ".");
    if (fd < 0) {
        return OWNER_ALIVE;
    }
    bool gone = fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
    close(fd);
    return gone ? OWNER_GONE : OWNER_ALIVE;
}

/* A read-only folder never counts as full, however little is free there. */
static space_t measure_space(store_t *store) {
    const char *path = ((directory_t *)store)->path;
    return store->scratch == path ? space_of_folder(path) : (space_t){0};
}

/* The reserve's blocks lie past the file's end, so a backup sees an empty file. Where the file
 * system cannot do that, there is no reserve. */
static void set_reserve(store_t *store, uint64_t bytes) {
    int root = root_of(store);
    int fd = bytes && ensure_folder(root, STORE_DRAFTS)
                 ? openat(root, RESERVE, O_WRONLY | O_CREAT | O_CLOEXEC, 0666)
                 : -1;
    struct stat info;
    bool held = fd >= 0 && fstat(fd, &info) == 0 &&
                ((uint64_t)info.st_blocks * S_BLKSIZE >= bytes ||
                 fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)bytes) == 0);
    if (!bytes || (fd >= 0 && !held)) {
        unlinkat(root, RESERVE, 0);
    }
    if (fd >= 0) {
        close(fd);
    }
}

/* Removes leftover drafts, and the folder if it holds no database. Failures here are harmless. */
static void tidy(directory_t *self) {
    listing_t names;
    bool is_database =
        !read_names(self->root, STORE_VERSIONS, 1, &names, &self->arena) || names.count;
    read_names(self->root, STORE_DRAFTS, SIZE_MAX, &names, &self->arena);
    for (size_t i = 0; i < names.count; i++) {
        if (!is_database || !slice_is(names.files[i].name, RESERVE) ||
            !space_is_tight(measure_space(&self->store))) {
            unlinkat(self->root, names.files[i].name.data, 0);
        }
    }
    if (is_database) {
        return;
    }
    /* The folder of versions goes last, since it marks the others as ours. */
    bool emptied = read_names(self->root, ".", SIZE_MAX, &names, &self->arena);
    for (size_t i = 0; emptied && i < names.count; i++) {
        slice_t name = names.files[i].name;
        emptied = slice_is(name, "./" STORE_VERSIONS) || slice_is(name, "./lost+found") ||
                  unlinkat(self->root, name.data, AT_REMOVEDIR) == 0;
    }
    if (emptied) {
        unlinkat(self->root, STORE_VERSIONS, AT_REMOVEDIR);
    }
    for (size_t i = self->made.count; i-- > 0;) {
        rmdir(self->made.items[i]);
    }
}

static void destroy(store_t *store) {
    directory_t *self = (directory_t *)store;
    if (self->tidies && flock(self->root, LOCK_EX | LOCK_NB) == 0) {
        tidy(self);
    }
    if (self->root >= 0) {
        close(self->root);
    }
    free(self->made.items);
    arena_free(&self->arena);
    free(self);
}

/* A working directory that the user cannot reach from the root leaves the path relative. */
static const char *absolute_path(const char *path, arena_t *arena) {
    char base[PATH_MAX];
    bool has_base = *path != '/' && getcwd(base, sizeof base) && access(base, X_OK) == 0;
    return has_base ? arena_printf(arena, "%s/%s", base, path).data : path;
}

static status_t make_path(directory_t *self, const char *path, failure_t *err) {
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        const char *folder = arena_copy(&self->arena, (slice_t){path, (size_t)(end - path)}).data;
        if (mkdir(folder, 0777) == 0) {
            list_push(&self->made, absolute_path(folder, &self->arena));
        } else if (errno != EEXIST) {
            return failure_errno(err, "make the folder %s", folder);
        }
    }
    return STATUS_OK;
}

static status_t no_database(const char *path, failure_t *err) {
    return failure_set(err, STATUS_NOT_FOUND, "there is no database at %s", path);
}

static status_t open_root(directory_t *self, bool create, failure_t *err) {
    const char *path = self->store.location;
    for (;;) {
        TRY(create ? make_path(self, path, err) : STATUS_OK);
        self->root = open_folder(AT_FDCWD, path);
        if (self->root < 0 && errno == ENOTDIR) {
            return failure_set(err, STATUS_INVALID, "%s is a file, and a database is a folder",
                               path);
        }
        if (self->root < 0) {
            return errno == ENOENT ? no_database(path, err) : failure_errno(err, "open %s", path);
        }
        /* On a file system without locks, nobody tidies either. */
        TEMP_FAILURE_RETRY(flock(self->root, LOCK_SH));
        if (fstat(self->root, &(struct stat){0})) {
            return failure_errno(err, "open %s", path);
        }
        if (is_still_at(self->root, path)) {
            return STATUS_OK;
        }
        close(self->root); /* it was tidied away while we waited */
        self->root = -1;
    }
}

static status_t require_database(directory_t *self, failure_t *err) {
    listing_t names;
    if (!read_names(self->root, STORE_VERSIONS, 1, &names, &self->arena)) {
        return failure_errno(err, "list %s/" STORE_VERSIONS, self->store.location);
    }
    return names.count ? STATUS_OK : no_database(self->store.location, err);
}

/* Syncs every folder on the path, since a killed command may have made any of them. One that cannot
 * be read, or whose file system cannot sync, is taken to have been there before. */
static bool sync_path(directory_t *self) {
    const char *path = self->store.location;
    for (size_t end = strlen(path); end > 0; end--) {
        if ((!path[end] || path[end] == '/') &&
            !directory_sync(AT_FDCWD, arena_printf(&self->arena, "%.*s/..", (int)end, path).data) &&
            errno != EACCES && errno != EINVAL && errno != EROFS) {
            return false;
        }
    }
    return true;
}

/* Checks that the folder is empty or ours, and marks it as ours with the folder of versions. The
 * mark is looked for after the listing, since another process may be making it just now. */
static status_t claim(directory_t *self, failure_t *err) {
    const char *path = self->store.location;
    listing_t names;
    if (!read_names(self->root, ".", 2, &names, &self->arena)) {
        return failure_errno(err, "list %s", path);
    }
    bool marked;
    TRY(file_exists(&self->store, STORE_VERSIONS, &marked, err));
    for (size_t i = 0; !marked && i < names.count; i++) {
        if (!slice_is(names.files[i].name, "./lost+found")) {
            return failure_set(err, STATUS_INVALID,
                               "%s is no database, and is not empty (it has %s): name a new folder",
                               path, names.files[i].name.data + strlen("./"));
        }
    }
    if (!marked && !(sync_path(self) && ensure_folder(self->root, STORE_VERSIONS))) {
        return failure_errno(err, "write to %s", path);
    }
    self->tidies = true;
    return STATUS_OK;
}

status_t directory_open(store_t **out, const char *path, bool create, failure_t *err) {
    static const store_methods_t methods = {
        .draft = start_draft,
        .publish = publish,
        .abandon = abandon,
        .open_file = open_file,
        .exists = file_exists,
        .list = list,
        .remove = remove_file,
        .destroy = destroy,
        .publish_unsynced = publish_unsynced,
        .link = link_file,
        .sync_folder = sync_folder,
        .check_path = check_path,
        .owner_state = owner_state,
        .space = measure_space,
        .set_reserve = set_reserve,
    };
    if (!*path) {
        return failure_set(err, STATUS_INVALID, "the database's path is empty");
    }
    directory_t *self = zalloc(sizeof *self);
    self->root = -1;
    self->store.methods = &methods;
    self->store.location = arena_copy(&self->arena, slice_of(path)).data;
    self->store.is_local = true;
    self->path = absolute_path(self->store.location, &self->arena);
    if (open_root(self, create, err) || (create ? claim(self, err) : require_database(self, err))) {
        destroy(&self->store);
        return failure_code(err);
    }
    self->store.owner = store_new_owner();
    fcntl(self->root, F_OFD_SETLK,
          &(struct flock){.l_type = F_RDLCK, .l_start = (off_t)self->store.owner, .l_len = 1});
    bool writable = faccessat(self->root, ".", W_OK, AT_EACCESS) == 0;
    self->store.scratch = writable ? self->path : "/var/tmp";
    *out = &self->store;
    return STATUS_OK;
}
