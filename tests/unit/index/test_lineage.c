/* Lineages against the whole tree of versions, and the journal against torn writes. */
#include <fcntl.h>
#include <unistd.h>

#include "core/index/replicate/journal.h"
#include "core/io/store/store.h"
#include "tests/support/support.h"

enum { VERSIONS = 300, PAGE_BYTES = 4096 };

typedef struct {
    lineage_t lineage;
    size_t parent; /* its place in the tree; the root is the empty database */
} vertex_t;

static bool descends(const vertex_t *tree, size_t later, size_t earlier) {
    while (later > earlier) {
        later = tree[later].parent;
    }
    return later == earlier;
}

/* A process goes on from any version that descends from its own last. A few are long-lived. */
static void grow(vertex_t *tree, random_t *random, uint32_t restores_in_100) {
    store_t processes[4] = {0};
    size_t lasts[COUNT_OF(processes)] = {0};
    for (size_t i = 1; i < VERSIONS; i++) {
        bool restores = i > 1 && random_below(random, 100) < restores_in_100;
        size_t parent = restores ? 1 + random_below(random, (uint32_t)i - 1) : i - 1;
        size_t chosen = random_below(random, COUNT_OF(processes));
        if (!lasts[chosen] || !descends(tree, parent, lasts[chosen]) || random_below(random, 2)) {
            processes[chosen] =
                (store_t){.owner = random_next(random) >> 2, .opened_by_node = chosen % 2};
        }
        lasts[chosen] = i;
        manifest_t manifest = {.checksum = random_next(random),
                               .uuid = SLICE("one"),
                               .version = tree[parent].lineage.version + 1};
        lineage_extend(&manifest, &tree[parent].lineage, &processes[chosen], test_arena());
        assert_in_range(manifest.writers_count, 1, LINEAGE_NODES + LINEAGE_COMMANDS);
        tree[i] = (vertex_t){lineage_of(&manifest), parent};
    }
}

static void a_comparison_is_right_or_says_that_it_cannot_tell(void **state) {
    (void)state;
    size_t counts[LINEAGES_FOREIGN + 1] = {0};
    for (uint32_t round = 0; round < 6; round++) {
        random_t random = test_random(round);
        vertex_t *tree = arena_array(test_arena(), vertex_t, VERSIONS);
        grow(tree, &random, round * round);
        for (size_t a = 0; a < VERSIONS; a++) {
            for (size_t b = 0; b <= a; b++) {
                const lineage_t *pair[] = {&tree[a].lineage, &tree[b].lineage};
                lineage_relation_t relation = lineage_compare(pair[0], pair[1]);
                const lineage_t *later = pair[pair[1]->version > pair[0]->version];
                counts[relation]++;
                assert_int_equal(relation, lineage_compare(pair[1], pair[0]));
                if (relation == LINEAGES_UNKNOWN) {
                    assert_true(later->writers_count >= LINEAGE_COMMANDS);
                } else {
                    assert_int_equal(relation,
                                     descends(tree, a, b) ? LINEAGES_AGREE : LINEAGES_FORKED);
                }
            }
        }
    }
    assert_true(counts[LINEAGES_AGREE] && counts[LINEAGES_UNKNOWN] && counts[LINEAGES_FORKED]);
}

static void versions_without_writers_are_told_apart_by_checksum_and_uuid(void **state) {
    (void)state;
    lineage_t old = {.uuid = SLICE("one"), .version = 7, .checksum = 70};
    manifest_t child = {.checksum = 80, .uuid = old.uuid, .version = 8};
    lineage_extend(&child, &old, &(store_t){.owner = 1}, test_arena());
    lineage_t next = lineage_of(&child);
    assert_int_equal(lineage_compare(&old, &next), LINEAGES_AGREE);
    old.checksum++;
    assert_int_equal(lineage_compare(&old, &next), LINEAGES_FORKED);
    old.version--;
    assert_int_equal(lineage_compare(&old, &next), LINEAGES_UNKNOWN);
    old.uuid = SLICE("two");
    assert_int_equal(lineage_compare(&old, &next), LINEAGES_FOREIGN);
}

static uint64_t recorded(const char *path) {
    journal_entry_t entry;
    assert_ok(journal_read(&entry, path, test_arena(), &err));
    return entry.lineage.version;
}

static void tear(const char *path, uint64_t page) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    assert_int_equal(pwrite(fd, "torn", 4, (off_t)(page * PAGE_BYTES + 30)), 4);
    close(fd);
}

static void a_torn_write_leaves_the_entry_before(void **state) {
    (void)state;
    const char *path = arena_printf(test_arena(), "%s/journal", test_folder()).data;
    writer_entry_t writers[LINEAGE_NODES + LINEAGE_COMMANDS];
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        writers[i] = (writer_entry_t){INT64_MAX, INT64_MAX, true};
    }
    journal_entry_t entry;
    assert_fails(journal_read(&entry, path, test_arena(), &err), STATUS_NOT_FOUND, "journal");
    entry.lineage = (lineage_t){SLICE("one"), 0, 1, 2, 1, writers, COUNT_OF(writers)};
    for (entry.lineage.version = 1; entry.lineage.version <= 4; entry.lineage.version++) {
        assert_ok(journal_write(&entry, path, &err));
        assert_int_equal(recorded(path), entry.lineage.version);
    }
    tear(path, 1);
    assert_int_equal(recorded(path), 3);
    assert_ok(journal_write(&entry, path, &err));
    tear(path, 0);
    assert_int_equal(recorded(path), 5);
    tear(path, 1);
    assert_fails(journal_read(&entry, path, test_arena(), &err), STATUS_CORRUPT, "is damaged");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_comparison_is_right_or_says_that_it_cannot_tell),
        cmocka_unit_test(versions_without_writers_are_told_apart_by_checksum_and_uuid),
        cmocka_unit_test(a_torn_write_leaves_the_entry_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
