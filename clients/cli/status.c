/* `tutti status`. */
#include <inttypes.h>

#include "clients/cli/command.h"
#include "clients/cli/terminal.h"

static int64_t number_at(const value_t *object, const char *key) {
    return value_get(object, key)->integer;
}

static bool is_down(const value_t *node) {
    return value_get(node, "cause") != NULL;
}

static bool holds(const value_t *node, slice_t collection, int64_t shard) {
    const value_t *shards = value_member(value_get(node, "shards"), collection);
    for (size_t i = 0; shards && i < shards->count; i++) {
        if (shards->items[i].integer == shard) {
            return true;
        }
    }
    return false;
}

static void print_copies(const value_t *nodes, slice_t collection, int64_t shard) {
    for (size_t i = 0, printed = 0; i < nodes->count; i++) {
        if (holds(&nodes->items[i], collection, shard)) {
            fputs(printed++ ? ", " : "  ", stdout);
            print_text(stdout, value_get_text(&nodes->items[i], "name"), SIZE_MAX);
            fputs(is_down(&nodes->items[i]) ? " (down)" : "", stdout);
        }
    }
}

static void print_nodes(const value_t *nodes, slice_t collection) {
    size_t width = strlen("node");
    for (size_t i = 0; i < nodes->count; i++) {
        width = MAXIMUM(width, value_get_text(&nodes->items[i], "name").size);
    }
    printf("%-*s  %-7s %9s %5s %7s %7s  %s\n", (int)width, "node", "state", "version", "lag",
           "weight", "shards", "cause");
    for (size_t i = 0; i < nodes->count; i++) {
        const value_t *node = &nodes->items[i];
        const value_t *shards = value_member(value_get(node, "shards"), collection);
        size_t used = print_text(stdout, value_get_text(node, "name"), width);
        printf("%*s", (int)(width + 2 - used), "");
        used = print_text(stdout, value_get_text(node, "state"), strlen("syncing"));
        printf("%*" PRId64 " %5" PRId64 " %7g %7zu%s", (int)(17 - used), number_at(node, "version"),
               number_at(node, "lag"), value_number(value_get(node, "weight")),
               shards ? shards->count : 0, is_down(node) ? "  " : "");
        print_text(stdout, value_get_text(node, "cause"), SIZE_MAX);
        putchar('\n');
    }
}

/* The table of a fleet's nodes, and the alerts of any. A blank line follows each. */
static void print_health(const value_t *nodes, slice_t collection) {
    if (nodes->count > 1) {
        print_nodes(nodes, collection);
        putchar('\n');
    }
    size_t printed = 0;
    for (const value_t *node = nodes->items; node < nodes->items + nodes->count; node++) {
        const value_t *alerts = value_get(node, "alerts");
        for (size_t i = 0; alerts && i < alerts->count; i++, printed++) {
            fputs("alert on ", stdout);
            print_text(stdout, value_get_text(node, "name"), SIZE_MAX);
            fputs(": ", stdout);
            print_text(stdout, value_get_text(&alerts->items[i], "task"), SIZE_MAX);
            fputs(": ", stdout);
            print_text(stdout, value_get_text(&alerts->items[i], "message"), SIZE_MAX);
            putchar('\n');
        }
    }
    fputs(printed ? "\n" : "", stdout);
}

/* `nodes` is NULL where there is only one. */
static void print_layout(const value_t *layout, const value_t *nodes, slice_t collection) {
    printf("%5s %11s %9s %9s %10s%s\n", "shard", "documents", "deleted", "segments", "MB",
           nodes ? "  copies" : "");
    for (const value_t *shard = layout->items; shard < layout->items + layout->count; shard++) {
        printf("%5" PRId64 " %11" PRId64 " %9" PRId64 " %9" PRId64 " %10.1f",
               number_at(shard, "shard"), number_at(shard, "documents"),
               number_at(shard, "deleted"), number_at(shard, "segments"),
               (double)number_at(shard, "bytes") / 1e6);
        if (nodes) {
            print_copies(nodes, collection, number_at(shard, "shard"));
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
        putchar('\n');
    }
}

/* A node that cannot answer can still say how it sees the others, which is then most wanted. */
static void print_nodes_alone(call_t *call) {
    value_t answer;
    failure_t failure;
    if (!call_ask(call, MESSAGE_nodes, (value_t){0}, &answer, &failure)) {
        print_health(value_get(&answer, "nodes"), call->collection);
    }
}

static value_t sum_of(const value_t *collections, const char *key) {
    int64_t sum = 0;
    for (size_t i = 0; i < collections->count; i++) {
        sum += number_at(&collections->items[i], key);
    }
    return value_int(sum);
}

/* For a database that has no collection of the default name. */
static status_t show_collections(call_t *call, failure_t *err) {
    value_t overview;
    TRY(call_ask(call, MESSAGE_overview, (value_t){0}, &overview, err));
    const value_t *collections = value_get(&overview, "collections");
    const value_t *nodes = value_get(&overview, "nodes");
    if (call->json) {
        value_t status = value_object();
        value_add(&status, "version", *value_get(&overview, "version"), &call->arena);
        value_add(&status, "documents", sum_of(collections, "documents"), &call->arena);
        value_add(&status, "shards", sum_of(collections, "shards"), &call->arena);
        value_add(&status, "collections", *collections, &call->arena);
        value_add(&status, "nodes", *nodes, &call->arena);
        print_json(stdout, &status);
        return STATUS_OK;
    }
    printf("version %" PRId64 "\n\n", number_at(&overview, "version"));
    print_health(nodes, call->collection);
    printf("%11s %7s  collection\n", "documents", "shards");
    for (size_t i = 0; i < collections->count; i++) {
        const value_t *collection = &collections->items[i];
        printf("%11" PRId64 " %7" PRId64 "  ", number_at(collection, "documents"),
               number_at(collection, "shards"));
        print_value(stdout, value_get(collection, "name"), SIZE_MAX);
        putchar('\n');
    }
    return STATUS_OK;
}

static status_t run(call_t *call, failure_t *err) {
    value_t status;
    TRY(call_expect(call, 0, 0, NULL, err));
    if (call_ask(call, MESSAGE_status, (value_t){0}, &status, err)) {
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
        print_json(stdout, &status);
        return STATUS_OK;
    }
    schema_t schema;
    TRY(schema_parse(&schema, value_get(&status, "schema"), &call->arena, err));
    printf("collection %.*s at version %" PRId64 ": %" PRId64 " documents\n\n",
           SLICE_ARGS(call->collection), number_at(&status, "version"),
           number_at(&status, "documents"));
    const value_t *nodes = value_get(&status, "nodes");
    print_health(nodes, call->collection);
    print_layout(value_get(&status, "layout"), nodes->count > 1 ? nodes : NULL, call->collection);
    putchar('\n');
    print_fields(&schema, &call->arena);
    const value_t *names = value_get(&status, "collections");
    for (size_t i = 0; names->count > 1 && i < names->count; i++) {
        printf("%s%.*s%s", i ? ", " : "\ncollections: ", SLICE_ARGS(names->items[i].text),
               i + 1 < names->count ? "" : "\n");
    }
    return STATUS_OK;
}

const command_t status_command = {"status", "show a collection's version, nodes, shards and fields",
                                  "DB", 0, run};
