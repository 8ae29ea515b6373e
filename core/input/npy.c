/* After the magic, the version and a size comes a Python dictionary, such as
 * {'descr': '<f4', 'fortran_order': False, 'shape': (3, 8), }. */
#include "core/input/npy.h"

#include <inttypes.h>

#include "core/base/bits.h"
#include "core/base/limits.h"
#include "core/base/number.h"

typedef struct {
    slice_t descr;
    bool fortran_order;
    int64_t shape[2];
    size_t axes; /* apart from inner ones of length 1 */
} npy_dict_t;

static bool take(slice_t *rest, const char *token) {
    *rest = slice_trim(*rest);
    bool there = slice_starts_with(*rest, slice_of(token));
    *rest = slice_from(*rest, there ? strlen(token) : 0);
    return there;
}

static bool take_string(slice_t *rest, slice_t *string) {
    if (!take(rest, "'") && !take(rest, "\"")) {
        return false;
    }
    const char *end = memchr(rest->data, rest->data[-1], rest->size);
    if (end) {
        *string = (slice_t){rest->data, (size_t)(end - rest->data)};
        *rest = slice_from(*rest, string->size + 1);
    }
    return end != NULL;
}

static bool take_size(slice_t *rest, int64_t *size) {
    slice_t digits = number_take_digits(rest);
    take(rest, "L"); /* Python 2 */
    return number_parse_int(digits, size);
}

static bool take_shape(slice_t *rest, npy_dict_t *dict) {
    if (!take(rest, "(")) {
        return false;
    }
    for (dict->axes = 0; !take(rest, ")"); dict->axes++) {
        /* Stacking the results of one call for each text gives the shape (rows, 1, dimensions). */
        dict->axes -= dict->axes == 2 && dict->shape[1] == 1;
        if (!take_size(rest, &dict->shape[dict->axes ? 1 : 0])) {
            return false;
        }
        take(rest, ",");
    }
    return true;
}

static bool take_entry(slice_t *rest, npy_dict_t *dict) {
    slice_t key;
    if (!take_string(rest, &key) || !take(rest, ":")) {
        return false;
    }
    if (slice_is(key, "fortran_order")) {
        dict->fortran_order = take(rest, "True");
        return dict->fortran_order || take(rest, "False");
    }
    return slice_is(key, "descr") ? take_string(rest, &dict->descr)
                                  : slice_is(key, "shape") && take_shape(rest, dict);
}

static bool parse_dict(slice_t rest, npy_dict_t *dict) {
    bool good = take(&rest, "{");
    while (good && !take(&rest, "}")) {
        good = take_entry(&rest, dict);
        take(&rest, ",");
    }
    return good;
}

static status_t read_type(npy_header_t *header, slice_t descr, failure_t *err) {
    static const char *const types[] = {"<f2", ">f2", "<f4", ">f4", "<f8", ">f8"};
    for (unsigned i = 0; i < COUNT_OF(types); i++) {
        if (slice_is(descr, types[i])) {
            header->number_bytes = 2U << (i / 2);
            header->big_endian = i % 2;
            return STATUS_OK;
        }
    }
    if (slice_is(descr, "|O")) {
        return failure_set(
            err, STATUS_INVALID,
            "it holds pickled objects, as a column of arrays does; save numpy.stack(column)");
    }
    return failure_set(err, STATUS_INVALID,
                       "its dtype is '%.*s', not float16, float32 or float64; save "
                       "array.astype('float32')",
                       SLICE_ARGS(descr));
}

static status_t read_shape(npy_header_t *header, const npy_dict_t *dict, failure_t *err) {
    if (dict->axes != 1 && dict->axes != 2) {
        return failure_set(err, STATUS_INVALID, "its array has %zu axes, not rows and columns",
                           dict->axes);
    }
    int64_t rows = dict->axes == 2 ? dict->shape[0] : 1;
    int64_t dimensions = dict->shape[dict->axes - 1];
    if (dimensions < 1 || dimensions > LIMIT_DIMENSIONS) {
        return failure_set(err, dimensions ? STATUS_LIMIT : STATUS_INVALID,
                           "its vectors have %" PRId64 " dimensions, and the limits are 1 and %d",
                           dimensions, LIMIT_DIMENSIONS);
    }
    if (rows > INT64_MAX / 16 / dimensions) {
        return failure_set(err, STATUS_INVALID, "no file can hold its %" PRId64 " rows", rows);
    }
    header->by_columns = dict->fortran_order && rows > 1 && dimensions > 1;
    header->is_flat = dict->axes == 1;
    header->rows = (uint64_t)rows;
    header->dimensions = (uint32_t)dimensions;
    return STATUS_OK;
}

status_t npy_parse_header(npy_header_t *out, slice_t bytes, failure_t *err) {
    if (bytes.size < 12 || !slice_starts_with(bytes, NPY_MAGIC)) {
        return failure_set(err, STATUS_INVALID, "it is not a .npy file");
    }
    unsigned version = (uint8_t)bytes.data[6];
    if (version < 1 || version > 3) {
        return failure_set(err, STATUS_INVALID, "its .npy version is %u, not 1, 2 or 3", version);
    }
    size_t start = version == 1 ? 10 : 12;
    size_t size = load_u32(bytes.data + 8) & (version == 1 ? UINT16_MAX : UINT32_MAX);
    npy_dict_t dict = {0};
    if (size > bytes.size - start || !parse_dict((slice_t){bytes.data + start, size}, &dict)) {
        return failure_set(err, STATUS_INVALID,
                           "its .npy header is broken, or is not that of a plain array");
    }
    out->data_offset = start + size;
    TRY(read_type(out, dict.descr, err));
    return read_shape(out, &dict, err);
}
