#include "actors/config/weight.h"

#include <stdatomic.h>

#include "actors/config/files.h"
#include "core/base/limits.h"
#include "core/base/memory.h"
#include "core/base/system.h"
#include "core/base/thread.h"
#include "core/kernels/dispatch.h"

/* Far more than a cache holds, and little enough for the smallest board. */
enum { UNITS = 4, BLOCK = 4096, BLOCKS = 256, BLOCK_BYTES = BLOCK * UNITS * UNIT_BYTES };
#define SCAN_NS (500 * MILLISECOND_NS)

typedef struct {
    const uint8_t *codes;
    _Atomic uint64_t blocks; /* begun so far */
    int64_t end_ns;
} benchmark_t;

static void *scan(void *context) {
    static const int8_t coordinates[UNITS * UNIT_COORDINATES];
    static const part_shape_t shapes[BLOCK];
    static const float offsets[BLOCK];
    benchmark_t *benchmark = context;
    part_query_t part = {.coordinates = coordinates, .units = UNITS};
    sweep_query_t query = {&part, 1, .threshold = 1}; /* which no bound reaches */
    while (clock_now_ns() < benchmark->end_ns) {
        const uint8_t *codes = benchmark->codes + benchmark->blocks++ % BLOCKS * BLOCK_BYTES;
        code_run_t run = {.tiles = BLOCK / TILE_VECTORS, .parts = {{codes, shapes, offsets}}};
        kernels_current()->sweep(&run, &query, 1);
    }
    return NULL;
}

static status_t measure(uint32_t threads, double *weight, failure_t *err) {
    size_t bytes = (size_t)BLOCKS * BLOCK_BYTES;
    uint8_t *codes = memset(zalloc(bytes), 0x5a, bytes);
    int64_t start_ns = clock_now_ns();
    benchmark_t benchmark = {.codes = codes, .end_ns = start_ns + SCAN_NS};
    pthread_t running[LIMIT_THREADS];
    uint32_t started = 0;
    while (started < threads && !thread_start(&running[started], scan, &benchmark, err)) {
        started++;
    }
    for (uint32_t i = 0; i < started; i++) {
        pthread_join(running[i], NULL);
    }
    *weight = (double)benchmark.blocks * BLOCK_BYTES / (double)(clock_now_ns() - start_ns);
    free(codes);
    return started == threads ? STATUS_OK : failure_code(err);
}

status_t folder_measure_weight(const char *folder, uint32_t threads, slice_t *weight,
                               arena_t *arena, failure_t *err) {
    const char *path = path_join(folder, "weight", arena);
    if (!path_exists(path)) {
        double measured;
        TRY(folder_make(folder, arena, err));
        TRY(measure(threads, &measured, err));
        TRY(public_file_write(path, arena_printf(arena, "%.2f\n", MAXIMUM(measured, 0.01)), arena,
                              err));
    }
    TRY(path_read_all(path, weight, arena, err));
    *weight = slice_trim(*weight);
    return STATUS_OK;
}
