/* Requests are labelled by their route's pattern, not their path, to bound the number of series. */
#include "actors/gateway/server/metrics.h"

#include <inttypes.h>

#include "actors/gateway/server/request_log.h"
#include "core/base/system.h"

#define DURATION "tutti_http_request_duration_seconds"

static const double BOUNDS_S[] = {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                  0.1,    0.25,  0.5,    1,     2.5,  10};

typedef struct {
    int status;
    uint64_t count;
} status_count_t;

typedef struct {
    LIST(status_count_t) statuses;
    uint64_t within[COUNT_OF(BOUNDS_S)];
    uint64_t count;
    double sum_s;
} series_t;

struct metrics {
    series_t series[OPERATION_COUNT + 1]; /* the last is for requests with no route */
};

metrics_t *metrics_new(void) {
    return zalloc(sizeof(metrics_t));
}

void metrics_destroy(metrics_t **metrics) {
    if (*metrics) {
        for (size_t i = 0; i <= OPERATION_COUNT; i++) {
            free((*metrics)->series[i].statuses.items);
        }
        free(*metrics);
        *metrics = NULL;
    }
}

void metrics_count(metrics_t *metrics, const operation_t *operation, int status, int64_t took_ns) {
    series_t *series = &metrics->series[operation ? (size_t)(operation - API) : OPERATION_COUNT];
    size_t at = 0;
    while (at < series->statuses.count && series->statuses.items[at].status != status) {
        at++;
    }
    if (at == series->statuses.count) {
        list_push(&series->statuses, (status_count_t){.status = status});
    }
    series->statuses.items[at].count++;
    double took_s = (double)took_ns / SECOND_NS;
    for (size_t i = 0; i < COUNT_OF(BOUNDS_S); i++) {
        series->within[i] += took_s <= BOUNDS_S[i];
    }
    series->count++;
    series->sum_s += took_s;
}

static void declare_metric(buffer_t *out, const char *name, const char *type, const char *help) {
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void append_gauge(buffer_t *out, const char *name, const char *help, int64_t number) {
    declare_metric(out, name, "gauge", help);
    buffer_printf(out, "%s %" PRId64 "\n", name, number);
}

static void append_escaped(buffer_t *out, slice_t text) {
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (byte == '\\' || byte == '"' || byte == '\n') {
            buffer_append_byte(out, '\\');
        }
        buffer_append_byte(out, byte == '\n' ? 'n' : byte);
    }
}

static void append_labelled(buffer_t *out, const char *name, const char *label, slice_t text,
                            uint64_t number) {
    buffer_printf(out, "%s{%s=\"", name, label);
    append_escaped(out, text);
    buffer_printf(out, "\"} %" PRIu64 "\n", number);
}

/* A gauge with a sample for each of `count` items: `number` is an expression of `items[i]`. */
#define APPEND_GAUGES(out, name_text, help, label, items, count, number)     \
    do {                                                                     \
        declare_metric(out, name_text, "gauge", help);                       \
        for (size_t i = 0; i < (count); i++) {                               \
            append_labelled(out, name_text, label, (items)[i].name, number); \
        }                                                                    \
    } while (0)

void metrics_append_database(buffer_t *out, const overview_t *overview) {
    append_gauge(out, "tutti_database_up", "Whether this node can read the database.",
                 overview != NULL);
    if (!overview) {
        return;
    }
    const collection_summary_t *all = overview->collections;
    size_t count = overview->collections_count;
    APPEND_GAUGES(out, "tutti_documents", "Live documents.", "collection", all, count,
                  all[i].documents);
    APPEND_GAUGES(out, "tutti_bytes", "The size of the segments.", "collection", all, count,
                  all[i].bytes);
    append_gauge(out, "tutti_version", "The newest version that this node knows.",
                 (int64_t)overview->version);
}

/* Appends a sample's name and route label, and leaves the braces open. */
static void start_sample(buffer_t *out, const char *name, size_t operation) {
    if (operation == OPERATION_COUNT) {
        buffer_printf(out, "%s{route=\"none\"", name);
    } else {
        buffer_printf(out, "%s{route=\"%s %s\"", name, API[operation].method, API[operation].path);
    }
}

static void append_histogram(buffer_t *out, const series_t *series, size_t operation) {
    for (size_t i = 0; i < COUNT_OF(BOUNDS_S); i++) {
        start_sample(out, DURATION "_bucket", operation);
        buffer_printf(out, ",le=\"%g\"} %" PRIu64 "\n", BOUNDS_S[i], series->within[i]);
    }
    start_sample(out, DURATION "_bucket", operation);
    buffer_printf(out, ",le=\"+Inf\"} %" PRIu64 "\n", series->count);
    start_sample(out, DURATION "_sum", operation);
    buffer_printf(out, "} %.9f\n", series->sum_s);
    start_sample(out, DURATION "_count", operation);
    buffer_printf(out, "} %" PRIu64 "\n", series->count);
}

static void append_requests(buffer_t *out, const series_t *series) {
    declare_metric(out, "tutti_http_requests_total", "counter", "Requests that have ended.");
    for (size_t operation = 0; operation <= OPERATION_COUNT; operation++) {
        for (size_t i = 0; i < series[operation].statuses.count; i++) {
            const status_count_t *entry = &series[operation].statuses.items[i];
            start_sample(out, "tutti_http_requests_total", operation);
            buffer_printf(out, ",status=\"%d\"} %" PRIu64 "\n", entry->status, entry->count);
        }
    }
    declare_metric(out, DURATION, "histogram", "From a request's last byte to its response.");
    for (size_t operation = 0; operation <= OPERATION_COUNT; operation++) {
        if (series[operation].count) {
            append_histogram(out, &series[operation], operation);
        }
    }
}

/* Every task has a sample, so that an alarm on it can also clear. */
static void append_alerts(buffer_t *out, const node_status_t *node) {
    static const char *const tasks[] = {"merge", "cleanup", "disk", "copy", "store"};
    for (size_t task = 0; task < COUNT_OF(tasks); task++) {
        size_t count = 0;
        for (size_t i = 0; i < node->alerts_count; i++) {
            count += slice_is(node->alerts[i].task, tasks[task]);
        }
        buffer_printf(out, "tutti_node_alerts{node=\"");
        append_escaped(out, node->name);
        buffer_printf(out, "\",task=\"%s\"} %zu\n", tasks[task], count);
    }
}

void metrics_append_nodes(buffer_t *out, const fleet_status_t *fleet) {
    const node_status_t *all = fleet->nodes;
    size_t count = fleet->nodes_count;
    APPEND_GAUGES(out, "tutti_node_up", "Whether this node is in touch with that one.", "node", all,
                  count, !slice_is(all[i].state, "down"));
    APPEND_GAUGES(out, "tutti_node_version", "The version that a node has synced.", "node", all,
                  count, all[i].version);
    APPEND_GAUGES(out, "tutti_node_lag", "How many versions a node is behind.", "node", all, count,
                  all[i].lag);
    declare_metric(out, "tutti_node_alerts", "gauge", "Background work that is failing.");
    for (size_t i = 0; i < count; i++) {
        append_alerts(out, &all[i]);
    }
}

static void append_pools(buffer_t *out, const pool_t *pools) {
    declare_metric(out, "tutti_http_memory_bytes", "gauge",
                   "Memory that large requests have claimed.");
    for (const pool_t *pool = pools; pool < pools + POOLS; pool++) {
        append_labelled(out, "tutti_http_memory_bytes", "pool", slice_of(pool->name),
                        pool_used_bytes(pool));
    }
    declare_metric(out, "tutti_http_requests_waiting", "gauge", "Requests that wait for memory.");
    for (const pool_t *pool = pools; pool < pools + POOLS; pool++) {
        append_labelled(out, "tutti_http_requests_waiting", "pool", slice_of(pool->name),
                        pool->waiting.count);
    }
}

void metrics_append_server(buffer_t *out, const server_t *server) {
    append_requests(out, server->metrics->series);
    append_pools(out, server->pools);
    declare_metric(out, "tutti_log_lines_dropped_total", "counter",
                   "Of the access and slow-query logs.");
    buffer_printf(out, "tutti_log_lines_dropped_total %" PRIu64 "\n",
                  server->log ? request_log_dropped(server->log) : 0);
    append_gauge(out, "tutti_http_connections_limit", "How many may hold a token.",
                 server->limits.connections);
    append_gauge(out, "tutti_http_requests_in_flight",
                 "Requests being answered, this one included.", (int64_t)server->exchange_count);
    append_gauge(out, "tutti_http_connections", "Open connections.",
                 (int64_t)server->connections.count);
}
