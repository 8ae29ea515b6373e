/* `tutti status`. */
#include <inttypes.h>

#include "clients/cli/command.h"
#include "clients/cli/terminal.h"
#include "proto/api/status.h"

static bool holds(const node_status_t *node, slice_t collection, uint64_t shard) {
    const value_t *shards = value_member(&node->shards, collection);
    for (size_t i = 0; shards && i < shards->count; i++) {
        if ((uint64_t)shards->items[i].integer == shard) {
            return true;
        }
    }
    return false;
}

static void print_copies(const node_status_t *nodes, size_t count, slice_t collection,
                         uint64_t shard) {
    for (size_t i = 0, printed = 0; i < count; i++) {
        if (holds(&nodes[i], collection, shard)) {
            fputs(printed++ ? ", " : "  ", stdout);
            print_text(stdout, nodes[i].name, SIZE_MAX);
            fputs(nodes[i].cause.size ? " (down)" : "", stdout);
        }
    }
}

static void print_nodes(const node_status_t *nodes, size_t count, slice_t collection) {
    size_t width = strlen("node");
    for (size_t i = 0; i < count; i++) {
        width = MAXIMUM(width, nodes[i].name.size);
    }
    printf("%-*s  %-7s %9s %5s %7s %7s  %s\n", (int)width, "node", "state", "version", "lag",
           "weight", "shards", "cause");
    for (size_t i = 0; i < count; i++) {
        const node_status_t *node = &nodes[i];
        const value_t *shards = value_member(&node->shards, collection);
        size_t used = print_text(stdout, node->name, width);
        printf("%*s", (int)(width + 2 - used), "");
        used = print_text(stdout, node->state, strlen("syncing"));
        printf("%*" PRIu64 " %5" PRIu64 " %7g %7zu%s", (int)(17 - used), node->version, node->lag,
               node->weight, shards ? shards->count : 0, node->cause.size ? "  " : "");
        print_line(stdout, node->cause);
    }
}

/* The table of a fleet's nodes, and the alerts of any. A blank line follows each. */
static void print_health(const node_status_t *nodes, size_t count, slice_t collection) {
    if (count > 1) {
        print_nodes(nodes, count, collection);
        putchar('\n');
    }
    size_t printed = 0;
    for (const node_status_t *node = nodes; node < nodes + count; node++) {
        for (size_t i = 0; i < node->alerts_count; i++, printed++) {
            fputs("alert on ", stdout);
            print_text(stdout, node->name, SIZE_MAX);
            fputs(": ", stdout);
            print_text(stdout, node->alerts[i].task, SIZE_MAX);
            fputs(": ", stdout);
            print_line(stdout, node->alerts[i].message);
        }
    }
    fputs(printed ? "\n" : "", stdout);
}

static void print_layout(const collection_status_t *status) {
    bool has_copies = status->nodes_count > 1;
    printf("%5s %11s %9s %9s %10s%s\n", "shard", "documents", "deleted", "segments", "MB",
           has_copies ? "  copies" : "");
    for (size_t i = 0; i < status->layout_count; i++) {
        const shard_status_t *shard = &status->layout[i];
        printf("%5" PRIu64 " %11" PRIu64 " %9" PRIu64 " %9" PRIu64 " %10.1f", shard->shard,
               shard->documents, shard->deleted, shard->segments, (double)shard->bytes / 1e6);
        if (has_copies) {
            print_copies(status->nodes, status->nodes_count, status->collection, shard->shard);
        }
        putchar('\n');
    }
}

static void print_fields(const schema_t *schema, arena_t *arena) {
    enum { NAME_COLUMNS = 24 };
    for (const field_t *field = schema->fields; field < schema->fields + schema->field_count;
         field++) {
        size_t used = print_text(stdout, field->name, SIZE_MAX);
        printf("%*s ", used < NAME_COLUMNS ? NAME_COLUMNS - (int)used : 0, "");
        print_text(stdout, field_describe(field, arena), SIZE_MAX);
        bool is_title = schema->title.size && slice_equal(field->name, schema->title);
        puts(field->vacant ? ", vacant" : is_title ? ", the title" : "");
    }
}

static status_t print_rebuild(const value_t *described, arena_t *arena, failure_t *err) {
    rebuild_status_t rebuild;
    TRY(rebuild_status_decode(&rebuild, described, arena, err));
    if (rebuild.stopped.size) {
        fputs("the last alter changed nothing: ", stdout);
        print_line(stdout, rebuild.stopped);
    }
    if (!rebuild.stopped.size || slice_is(rebuild.reason, "analysis")) {
        printf("rebuilding for %s: %" PRIu64 " of %" PRIu64 " documents\n",
               slice_is(rebuild.reason, "alter") ? "an alter" : "a new analysis", rebuild.done,
               rebuild.total);
    }
    putchar('\n');
    return STATUS_OK;
}

/* A node that cannot answer can still report how it sees the others, which matters most then. */
static void print_nodes_alone(call_t *call) {
    value_t answer;
    fleet_status_t fleet;
    failure_t failure;
    if (!call_ask(call, OPERATION_nodes, (value_t){0}, &answer, &failure) &&
        !fleet_status_decode(&fleet, &answer, &call->arena, &failure)) {
        print_health(fleet.nodes, fleet.nodes_count, call->collection);
    }
}

/* For a database that has no collection of the default name. */
static status_t show_collections(call_t *call, failure_t *err) {
    value_t answer;
    overview_t overview;
    TRY(call_ask(call, OPERATION_overview, (value_t){0}, &answer, err));
    TRY(overview_decode(&overview, &answer, &call->arena, err));
    if (call->json) {
        print_json(stdout, &answer);
        return STATUS_OK;
    }
    printf("version %" PRIu64 "\n\n", overview.version);
    print_health(overview.nodes, overview.nodes_count, call->collection);
    printf("%11s %7s  collection\n", "documents", "shards");
    for (size_t i = 0; i < overview.collections_count; i++) {
        const collection_summary_t *collection = &overview.collections[i];
        printf("%11" PRIu64 " %7" PRIu64 "  ", collection->documents, collection->shards);
        print_line(stdout, collection->name);
    }
    return STATUS_OK;
}

static status_t run(call_t *call, failure_t *err) {
    value_t answer;
    TRY(call_expect(call, 0, 0, NULL, err));
    if (call_ask(call, OPERATION_status, (value_t){0}, &answer, err)) {
        bool named = arguments_has(&call->arguments, FLAG_COLLECTION);
        if (err->code == STATUS_NOT_FOUND && call->backend && !named) {
            return show_collections(call, err);
        }
        if (!call->json) {
            print_nodes_alone(call);
        }
        return failure_code(err);
    }
    if (call->json) {
        print_json(stdout, &answer);
        return STATUS_OK;
    }
    collection_status_t status;
    schema_t schema;
    TRY(collection_status_decode(&status, &answer, &call->arena, err));
    TRY(schema_parse(&schema, &status.schema, &call->arena, err));
    printf("collection %.*s at version %" PRIu64 ": %" PRIu64 " documents\n\n",
           SLICE_ARGS(call->collection), status.version, status.documents);
    print_health(status.nodes, status.nodes_count, call->collection);
    TRY(status.rebuild.kind ? print_rebuild(&status.rebuild, &call->arena, err) : STATUS_OK);
    print_layout(&status);
    putchar('\n');
    print_fields(&schema, &call->arena);
    for (size_t i = 0; status.collections_count > 1 && i < status.collections_count; i++) {
        printf("%s%.*s%s", i ? ", " : "\ncollections: ", SLICE_ARGS(status.collections[i]),
               i + 1 < status.collections_count ? "" : "\n");
    }
    return STATUS_OK;
}

const command_t status_command = {"status", "show a collection's version, nodes, shards and fields",
                                  "DB", WITH(AT_VERSION), run};
