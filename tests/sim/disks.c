#include "tests/sim/disks.h"

#include <sys/stat.h>
#include <unistd.h>

#include "actors/runtime/snapshot_cache.h"
#include "core/index/replicate/copy.h"
#include "core/index/replicate/journal.h"

static const char *const FOLDERS[] = {STORE_VERSIONS, MANIFEST_FILES};

static const char *path_in(cluster_t *cluster, const char *folder, const char *name) {
    return arena_printf(&cluster->arena, "%s/%s", folder, name).data;
}

/* Empty if there is no database. */
static listing_t list(cluster_t *cluster, const char *location, const char *folder) {
    store_t *store = NULL;
    listing_t listing = {0};
    failure_t absence;
    if (!store_open(&store, location, false, &absence)) {
        assert_ok(store_list(store, folder, &listing, &cluster->arena, &err));
    }
    store_destroy(&store);
    return listing;
}

/* Files never change, so a link is as good as a copy. */
static void link_files(cluster_t *cluster, const char *from, const char *to) {
    assert_int_equal(mkdir(to, 0777), 0);
    for (size_t i = 0; i < COUNT_OF(FOLDERS); i++) {
        assert_int_equal(mkdir(path_in(cluster, to, FOLDERS[i]), 0777), 0);
        listing_t files = list(cluster, from, FOLDERS[i]);
        for (size_t j = 0; j < files.count; j++) {
            const char *name = files.files[j].name.data;
            assert_int_equal(link(path_in(cluster, from, name), path_in(cluster, to, name)), 0);
        }
    }
}

static void copy_journal(cluster_t *cluster, const char *from, const char *to) {
    journal_entry_t entry;
    failure_t absence;
    unlink(to);
    if (!journal_read(&entry, from, &cluster->arena, &absence)) {
        assert_ok(journal_write(&entry, to, &err));
    }
}

backup_t disks_back_up(cluster_t *cluster, uint32_t node) {
    const host_t *host = &cluster->hosts[node];
    const char *files =
        arena_printf(&cluster->arena, "%s/backup-%u", cluster->place, ++cluster->backups).data;
    backup_t backup = {files, arena_printf(&cluster->arena, "%s.journal", files).data, 0};
    link_files(cluster, host->location, backup.files);
    copy_journal(cluster, host->journal, backup.journal);
    listing_t versions = list(cluster, backup.files, STORE_VERSIONS);
    backup.version =
        versions.count ? manifest_version_of(versions.files[versions.count - 1].name) : 0;
    return backup;
}

void disks_wipe(cluster_t *cluster, uint32_t node) {
    assert_false(sim_is_running(cluster->sim, node));
    if (access(cluster->hosts[node].location, F_OK) == 0) {
        test_remove_folder(cluster->hosts[node].location);
    }
}

void disks_restore_files(cluster_t *cluster, uint32_t node, const backup_t *backup) {
    disks_wipe(cluster, node);
    link_files(cluster, backup->files, cluster->hosts[node].location);
}

void disks_restore_journal(cluster_t *cluster, uint32_t node, const backup_t *backup) {
    copy_journal(cluster, backup->journal, cluster->hosts[node].journal);
}

void disks_lose_journal(cluster_t *cluster, uint32_t node) {
    assert_int_equal(unlink(cluster->hosts[node].journal), 0);
}

void disks_restore_by_copy(cluster_t *cluster, const backup_t *backup) {
    store_t *source;
    store_t *target;
    copied_t copied;
    disks_wipe(cluster, 1);
    assert_ok(store_open(&source, backup->files, false, &err));
    assert_ok(store_open(&target, cluster->hosts[1].location, true, &err));
    assert_ok(copy_database(source, target, (copy_options_t){0}, &copied, &cluster->arena, &err));
    store_destroy(&source);
    store_destroy(&target);
}

uint64_t disks_recorded(cluster_t *cluster, uint32_t node) {
    journal_entry_t entry;
    assert_ok(journal_read(&entry, cluster->hosts[node].journal, &cluster->arena, &err));
    return entry.lineage.version;
}

const char *disks_list(cluster_t *cluster, uint32_t node) {
    const char *names = "";
    for (size_t i = 0; i < COUNT_OF(FOLDERS); i++) {
        listing_t files = list(cluster, cluster->hosts[node].location, FOLDERS[i]);
        for (size_t j = 0; j < files.count; j++) {
            names = arena_printf(&cluster->arena, "%s %s", names, files.files[j].name.data).data;
        }
    }
    return names;
}

static mirror_report_t report_of(cluster_t *cluster, const fleet_member_t *member) {
    listing_t files = list(cluster, cluster->hosts[member->id].location, STORE_VERSIONS);
    uint64_t *versions = arena_array(&cluster->arena, uint64_t, files.count);
    for (size_t i = 0; i < files.count; i++) {
        versions[i] = manifest_version_of(files.files[i].name);
    }
    return (mirror_report_t){member->id, member->name.data, versions, files.count,
                             snapshot_cache_current(sim_node(cluster->sim, member->id)->cache)};
}

static status_t recover(cluster_t *cluster, bool accepts_loss, const char *side, recovered_t *out,
                        failure_t *err) {
    host_t *host = &cluster->hosts[1];
    mirror_report_t reports[SIM_NODES];
    recovery_t recovery = {.journal = host->journal,
                           .file_source = &host->file_source,
                           .reports = reports,
                           .accepts_loss = accepts_loss,
                           .side = side};
    assert_false(sim_is_running(cluster->sim, 1));
    FOR_EACH_MEMBER (member, cluster) {
        if (member->id != 1) {
            reports[recovery.report_count++] = report_of(cluster, member);
        }
    }
    TRY(store_open(&recovery.store, host->location, true, err));
    status_t status = recover_store(&recovery, out, &cluster->arena, err);
    store_destroy(&recovery.store);
    return status;
}

status_t disks_recover(cluster_t *cluster, bool accepts_loss, recovered_t *out, failure_t *err) {
    return recover(cluster, accepts_loss, NULL, out, err);
}

status_t disks_recover_side(cluster_t *cluster, uint32_t node, recovered_t *out, failure_t *err) {
    return recover(cluster, false, membership_find(&cluster->membership, node)->name.data, out,
                   err);
}
