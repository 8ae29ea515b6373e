/* One object that has each row under its id, as Firebase and pandas's orient "index" write. */
#include "core/input/dialects/grid.h"
#include "core/input/dialects/shapes.h"

static status_t find_rows(const json_sample_t *sample, json_layout_t *layout, arena_t *arena,
                          failure_t *err) {
    (void)arena;
    grid_kind_t grid = sample->is_alone ? grid_of(&sample->first, sample) : GRID_NONE;
    if (grid == GRID_NONE || sample_has_id(sample, &sample->first) ||
        sample_knows(sample, sample->first.members[0].key)) {
        return STATUS_OK;
    }
    if (grid == GRID_ROWS) {
        *layout = (json_layout_t){.kind = LAYOUT_OBJECTS, .path = SLICE("*")};
        return STATUS_OK;
    }
    return failure_set(
        err, STATUS_INVALID,
        "its one object can be read in several ways: give --rows '*' if \"%.*s\" and "
        "the other members are rows, --rows '*.*' if they are columns, as pandas "
        "writes by default, or --rows . if it is one document",
        SLICE_ARGS(sample->first.members[0].key));
}

const json_dialect_t KEYED_DIALECT = {.find_rows = find_rows};
