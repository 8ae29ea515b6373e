/* Every limit that a user can meet. docs/limits.md lists them. */
#pragma once

enum {
    LIMIT_NESTING = 128, /* of arrays and objects, in a document or a request */
    LIMIT_ID_BYTES = 512,
    LIMIT_IDEMPOTENCY_KEY_BYTES = 255,
    LIMIT_COLLECTION_BYTES = 128,    /* of its name */
    LIMIT_DOCUMENT_BYTES = 32 << 20, /* also a line of input, and a request */
    LIMIT_FIELDS = 2000,             /* of a collection */
    LIMIT_FIELD_NAME_BYTES = 1024,   /* with its dots */
    LIMIT_WORD_BYTES = 255,          /* a longer word is indexed by its start and a hash */
    LIMIT_DIMENSIONS = 4096,
    LIMIT_K1 = 1000, /* of BM25 */
    LIMIT_SHARDS = 1024,
    LIMIT_THREADS = 64,
    LIMIT_NODES = 64,
    LIMIT_NODE_NAME_BYTES = 64,
    LIMIT_WEIGHT = 1000000,         /* of a node */
    LIMIT_K = 100000,               /* also `depth` */
    LIMIT_COLLAPSED_HITS = 1000000, /* over all pages */
    LIMIT_PROFILE_QUERIES = 10000,
    LIMIT_EMBEDDED_SOURCES = 64, /* of a vector field */
    LIMIT_SORT_KEYS = 32,
    LIMIT_AGGREGATIONS = 1000, /* in a request, nested ones included */
    LIMIT_AGGREGATION_DEPTH = 8,
    LIMIT_AGGREGATION_NAME_BYTES = 256,
    LIMIT_PERCENTS = 1001,           /* of one aggregation */
    LIMIT_BUCKETS = 1000000,         /* with the figures, in a response */
    LIMIT_SUMMARY_BYTES = 384 << 20, /* held by the aggregations of a request */
    LIMIT_TIMEOUT_MS = 24 * 3600 * 1000,
    LIMIT_JOBS = 1024,              /* requests in flight at one coordinator */
    LIMIT_QUEUED_WRITES = 4096,     /* that wait for the next commit at one ingestor */
    LIMIT_QUEUED_BYTES = 256 << 20, /* of those, in memory */
    LIMIT_UPLOADS = 256,            /* open at once, with the bodies that wait to be loaded */
    LIMIT_UPLOAD_PARTS = 100000,
    LIMIT_UPLOAD_IDLE_S = 3600,
    LIMIT_CLAUSES = 8192,            /* words of a query, counted once in each field */
    LIMIT_PREFIX_WORDS = 1024,       /* that one prefix stands for, in one field */
    LIMIT_FILTER_CONDITIONS = 10000, /* with each NOT, and each group under AND or OR */
    LIMIT_FILTER_VALUES = 250000,
    LIMIT_REPLY_BYTES = 32 << 20,    /* from an object store, other than a file's content */
    LIMIT_MESSAGE_BYTES = 512 << 20, /* of one message between nodes */
    LIMIT_BACKLOG_BYTES = 1 << 30,   /* of the messages that wait for one connection */
    LIMIT_ANSWER_BYTES = 1 << 30,    /* from a server to a command */
    LIMIT_HEADER_BYTES = 64 << 10,   /* of an HTTP request, with its first line */
    LIMIT_BODY_BYTES = 32 << 20,     /* this and the next three are defaults */
    LIMIT_CONNECTIONS = 1024,
    LIMIT_QUERIES = 512, /* that await an answer at one gateway */
    LIMIT_IDLE_S = 60,
    LIMIT_DRAIN_S = 30,
    LIMIT_SLOP = 100,
    LIMIT_BOOST = 1000000,
    LIMIT_SUGGEST_BYTES = 2048, /* of what was typed */
    LIMIT_SUGGEST_WORDS = 128,
    LIMIT_LAYERS = 16,
    LIMIT_POPULARITY_WEIGHT = 1000,
};
