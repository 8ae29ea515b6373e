/* Parsing gathers the document's leaves, stores it with placeholders for the vectors, and then
 * groups the leaves by field and converts each to its field's type. */
#include "core/schema/document.h"

#include <math.h>

#include "core/base/base64.h"
#include "core/base/json.h"
#include "core/base/pack.h"
#include "core/schema/inferred.h"
#include "core/schema/stored_document.h"
#include "core/values/blank.h"
#include "core/values/printed.h"

/* One value of one field. */
typedef struct {
    const field_t *field;
    const value_t *value;
    size_t order;
} leaf_entry_t;

typedef struct {
    arena_t *arena;
    LIST(leaf_entry_t) entries; /* on the heap, since the document does not need them */
    bool unsorted;
    bool keeps_placeholders;
    leaf_entry_t *vectors; /* in the order given */
    size_t vector_count;
} gathered_t;

static status_t check_dimensions(size_t found, const field_t *field, failure_t *err) {
    if (found != field->dimensions) {
        return failure_set(
            err, STATUS_INVALID, "expected a vector of %u dimensions, found %zu%s",
            field->dimensions, found,
            field->inferred
                ? "; if the field holds plain lists, give it the type float with `alter`"
                : "");
    }
    return STATUS_OK;
}

static status_t check_bytes(size_t size, const field_t *field, failure_t *err) {
    if (size % sizeof(float)) {
        return failure_set(err, STATUS_INVALID,
                           "expected a vector of %u dimensions as float32, found %zu bytes",
                           field->dimensions, size);
    }
    return check_dimensions(size / sizeof(float), field, err);
}

static status_t read_numbers(const value_t *array, float *out, failure_t *err) {
    for (size_t i = 0; i < array->count; i++) {
        const value_t *item = &array->items[i];
        if (!value_is_number(item)) {
            return failure_set(err, STATUS_INVALID, "item %zu of the vector is %s, not a number",
                               i + 1, value_kind_name(item->kind));
        }
        out[i] = (float)value_number(item);
        if (isinf(out[i])) {
            return failure_set(err, STATUS_INVALID,
                               "item %zu of the vector is %g, which is not finite as a float32",
                               i + 1, value_number(item));
        }
    }
    return STATUS_OK;
}

static status_t read_printed(slice_t text, const field_t *field, float *out, arena_t *scratch,
                             failure_t *err) {
    value_t array;
    printed_t printed = printed_parse(text, &array, scratch);
    if (printed == PRINTED_IN_PART) {
        return failure_set(err, STATUS_INVALID, PRINTED_IN_PART_CAUSE);
    }
    if (!printed || array.kind != VALUE_ARRAY) {
        return failure_set(err, STATUS_INVALID,
                           "expected an array of numbers or base64 of float32, found other text");
    }
    TRY(check_dimensions(array.count, field, err));
    return read_numbers(&array, out, err);
}

static status_t read_vector(const value_t *value, const field_t *field, float *out,
                            failure_t *err) {
    size_t size;
    if (value->kind == VALUE_ARRAY) {
        TRY(check_dimensions(value->count, field, err));
        TRY(read_numbers(value, out, err));
    } else if (value->kind == VALUE_BYTES) {
        slice_t numbers = vector_without_placeholder(value->text, field);
        TRY(check_bytes(numbers.size, field, err));
        memcpy(out, numbers.data, numbers.size);
    } else if (value->kind == VALUE_TEXT && base64_decoded_size(value->text, &size)) {
        TRY(check_bytes(size, field, err));
        base64_decode(value->text, out);
    } else if (value->kind == VALUE_TEXT) {
        arena_t scratch = {0};
        status_t status = read_printed(value->text, field, out, &scratch, err);
        arena_free(&scratch);
        TRY(status);
    } else {
        return failure_set(err, STATUS_INVALID,
                           "expected an array of numbers or base64 of float32, found %s",
                           value_kind_name(value->kind));
    }
    return vector_check(out, field->dimensions, field->metric, err);
}

status_t document_vector(const value_t *value, const field_t *field, float *out, failure_t *err) {
    if (read_vector(value, field, out, err)) {
        return failure_wrap(err, "field \"%.*s\"", SLICE_ARGS(field->name));
    }
    return STATUS_OK;
}

static bool read_text(const value_t *value, slice_t *out, arena_t *arena) {
    if (value->kind == VALUE_TEXT) {
        *out = arena_copy(arena, value->text);
        return true;
    }
    if (value->kind != VALUE_BOOL && !value_is_number(value)) {
        return false;
    }
    buffer_t json = {0};
    json_append(&json, value);
    *out = arena_copy(arena, buffer_slice(&json));
    buffer_free(&json);
    return true;
}

static status_t refuse(const leaf_entry_t *entry, const char *wanted, const char *remedy,
                       failure_t *err) {
    buffer_t json = {0};
    json_append(&json, entry->value);
    failure_format(err, STATUS_INVALID, "field \"%.*s\" is of type %s and takes %s, not %.*s; %s",
                   SLICE_ARGS(entry->field->name), field_type_name(entry->field->type), wanted,
                   SLICE_ARGS(buffer_slice(&json)), remedy);
    buffer_free(&json);
    return failure_code(err);
}

static status_t mismatch(const leaf_entry_t *entry, const char *wanted, failure_t *err) {
    return refuse(entry, wanted, "change the value, or give the field another type with `alter`",
                  err);
}

/* Gives the number that a string spells, and any other value as it is. */
static status_t unquote(const leaf_entry_t *entry, value_t *number, failure_t *err) {
    numeral_t numeral;
    *number = *entry->value;
    if (number->kind != VALUE_TEXT || !numeral_parse(number->text, &numeral)) {
        return STATUS_OK;
    }
    if (numeral.open && !entry->field->decimal) {
        return refuse(entry, "numbers that can be read in only one way", MARK_REMEDY, err);
    }
    *number = numeral_value(&numeral, entry->field->decimal);
    return STATUS_OK;
}

static status_t read_int(const leaf_entry_t *entry, int64_t *out, failure_t *err) {
    value_t number;
    TRY(unquote(entry, &number, err));
    if (number.kind == VALUE_INT) {
        *out = number.integer;
        return STATUS_OK;
    }
    /* From 2^53 on, a float may already be the rounding of the number that was written. */
    bool is_exact = value_is_number(&number) && fabs(number.real) < 0x1p53;
    *out = is_exact ? (int64_t)number.real : 0;
    return is_exact && (double)*out == number.real ? STATUS_OK
                                                   : mismatch(entry, "whole numbers", err);
}

static status_t read_float(const leaf_entry_t *entry, double *out, failure_t *err) {
    value_t number;
    TRY(unquote(entry, &number, err));
    if (!value_is_number(&number) ||
        (number.kind == VALUE_INT && !int_fits_float(number.integer))) {
        return mismatch(entry, "numbers that a float holds exactly", err);
    }
    *out = value_number(&number);
    return STATUS_OK;
}

static status_t read_bool(const leaf_entry_t *entry, int64_t *out, failure_t *err) {
    const value_t *value = entry->value;
    bool truth = value->kind == VALUE_BOOL && value->flag;
    bool is_read = value->kind == VALUE_BOOL ||
                   (value->kind == VALUE_TEXT && truth_parse(value->text, true, &truth));
    *out = truth;
    return is_read ? STATUS_OK : mismatch(entry, "true or false", err);
}

static status_t read_written_date(const leaf_entry_t *entry, const written_date_t *written,
                                  int64_t *out, failure_t *err) {
    date_order_t order = entry->field->date_order;
    date_t date;
    if (written_date_in_order(written, order, &date)) {
        *out = date.time_us;
        return STATUS_OK;
    }
    return !order ? refuse(entry, "dates that tell the day from the month", ORDER_REMEDY, err)
           : order == ORDER_DAY_FIRST ? mismatch(entry, "dates with the day first", err)
                                      : mismatch(entry, "dates with the month first", err);
}

static status_t read_date(const leaf_entry_t *entry, int64_t *out, failure_t *err) {
    value_t value = *entry->value;
    written_date_t written = {0};
    numeral_t numeral;
    if (value.kind == VALUE_TEXT && written_date_parse(value.text, &written)) {
        return read_written_date(entry, &written, out, err);
    }
    if (written.lacks_century) {
        return refuse(entry, "years whose century is known", CENTURY_REMEDY, err);
    }
    /* So few milliseconds are no time that anyone means, but so many seconds or days may be. */
    bool reads_years = !entry->field->epoch || entry->field->epoch == EPOCH_MILLISECONDS;
    if (value.kind == VALUE_TEXT && (written_month_parse(value.text, out) ||
                                     (reads_years && written_year_parse(value.text, out)))) {
        return STATUS_OK;
    }
    if (value.kind == VALUE_TEXT && numeral_parse(value.text, &numeral) && !numeral.unit &&
        !numeral.open) {
        value = numeral.number;
    }
    if (!value_is_number(&value)) {
        return mismatch(entry, "real dates, such as 2024-02-29 or 29 Feb 2024 12:00", err);
    }
    return date_of_number(&value, entry->field->epoch, out)
               ? STATUS_OK
               : refuse(entry, "a number only in a known unit",
                        "give the field an \"epoch\" of seconds, milliseconds or excel", err);
}

static status_t read_entry(const leaf_entry_t *entry, void *out, arena_t *arena, failure_t *err) {
    const value_t *value = entry->value;
    switch (entry->field->type) {
    case FIELD_TEXT:
    case FIELD_KEYWORD:
        return read_text(value, out, arena) ? STATUS_OK : mismatch(entry, "strings", err);
    case FIELD_INT:
        return read_int(entry, out, err);
    case FIELD_FLOAT:
        return read_float(entry, out, err);
    case FIELD_BOOL:
        return read_bool(entry, out, err);
    case FIELD_DATE:
        return read_date(entry, out, err);
    case FIELD_GEO:
        return (entry->field->inferred ? point_read : point_read_loosely)(value, out)
                   ? STATUS_OK
                   : mismatch(entry, "{\"lat\": -90 to 90, \"lon\": -180 to 180}", err);
    case FIELD_VECTOR:
        break;
    }
    return document_vector(value, entry->field, out, err);
}

static size_t value_size(const field_t *field) {
    static const size_t sizes[] = {
        [FIELD_TEXT] = sizeof(slice_t), [FIELD_KEYWORD] = sizeof(slice_t),
        [FIELD_INT] = sizeof(int64_t),  [FIELD_FLOAT] = sizeof(double),
        [FIELD_BOOL] = sizeof(int64_t), [FIELD_DATE] = sizeof(int64_t),
        [FIELD_GEO] = sizeof(point_t),
    };
    return field->type == FIELD_VECTOR ? field->dimensions * sizeof(float) : sizes[field->type];
}

/* Room for vectors grows only as they pass their checks, so that a million one-number arrays cannot
 * allocate the memory of a million full vectors. */
static status_t read_field(field_values_t *out, const leaf_entry_t *entries, size_t count,
                           arena_t *arena, failure_t *err) {
    size_t size = value_size(entries->field);
    bool grows = entries->field->type == FIELD_VECTOR;
    char *values = grows ? NULL : arena_alloc(arena, count, size);
    for (size_t i = 0; i < count; i++) {
        values = grows ? arena_grow(arena, values, i, size) : values;
        TRY(read_entry(&entries[i], values + i * size, arena, err));
    }
    /* The members of the union are all pointers, so setting one sets them all. */
    *out = (field_values_t){.field = entries->field, .count = count, .texts = (void *)values};
    return STATUS_OK;
}

static int compare_entries(const void *left, const void *right) {
    const leaf_entry_t *a = left;
    const leaf_entry_t *b = right;
    return a->field != b->field ? COMPARE(a->field, b->field) : COMPARE(a->order, b->order);
}

/* Most documents have a few entries, which insertion sorts in a fraction of qsort's time. */
static void sort_entries(leaf_entry_t *entries, size_t count) {
    enum { FEW = 32 };
    if (count > FEW) {
        sort_array(entries, count, sizeof *entries, compare_entries);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        leaf_entry_t entry = entries[i];
        size_t place = i;
        for (; place && entries[place - 1].field > entry.field; place--) {
            entries[place] = entries[place - 1];
        }
        entries[place] = entry;
    }
}

static status_t read_fields(document_t *out, const gathered_t *gathered, size_t most_fields,
                            failure_t *err) {
    leaf_entry_t *entries = gathered->entries.items;
    size_t count = gathered->entries.count;
    sort_entries(entries, gathered->unsorted ? count : 0);
    field_values_t *fields =
        arena_array(gathered->arena, field_values_t, MINIMUM(count, most_fields));
    out->fields = fields;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && entries[end].field == entries[first].field) {
            end++;
        }
        TRY(read_field(&fields[out->field_count++], entries + first, end - first, gathered->arena,
                       err));
    }
    return STATUS_OK;
}

static void add_entry(gathered_t *gathered, const field_t *field, const value_t *value) {
    size_t order = gathered->entries.count;
    gathered->unsorted |= order && gathered->entries.items[order - 1].field > field;
    list_push(&gathered->entries, (leaf_entry_t){field, value, order});
}

static void add_entries(gathered_t *gathered, const field_t *field, const value_t *value) {
    if (value->kind != VALUE_ARRAY || field->type == FIELD_GEO) {
        add_entry(gathered, field, value);
        return;
    }
    for (size_t i = 0; i < value->count; i++) {
        add_entry(gathered, field, &value->items[i]);
    }
}

/* A string in a field of numbers may be a printed list of them. */
static const value_t *unprinted(const leaf_t *leaf, arena_t *arena) {
    value_t list;
    if (leaf->value->kind != VALUE_TEXT || !field_has_numbers(leaf->field) ||
        printed_parse(leaf->value->text, &list, arena) != PRINTED_VALUE) {
        return leaf->value;
    }
    return memcpy(arena_array(arena, value_t, 1), &list, sizeof list);
}

static status_t gather(void *context, const leaf_t *leaf, failure_t *err) {
    gathered_t *gathered = context;
    if (!leaf->field) {
        return failure_set(err, STATUS_INVALID, "field \"%.*s\" is not in the schema",
                           SLICE_ARGS(leaf->name));
    }
    field_type_t type = leaf->field->type;
    if ((gathered->keeps_placeholders && is_placeholder(leaf->value)) ||
        (type != FIELD_TEXT && type != FIELD_KEYWORD && value_is_blank_text(leaf->value))) {
        return STATUS_OK;
    }
    if (type == FIELD_VECTOR) {
        arena_push(gathered->arena, gathered->vectors, gathered->vector_count,
                   (leaf_entry_t){leaf->field, .value = leaf->value});
        add_entry(gathered, leaf->field, leaf->value);
    } else {
        add_entries(gathered, leaf->field, unprinted(leaf, gathered->arena));
    }
    return STATUS_OK;
}

/* Copies `value` with a placeholder for each vector. The walk meets the vectors in the order that
 * they were gathered, and `replaced` counts them. */
static value_t with_placeholders(const value_t *value, const gathered_t *gathered,
                                 size_t *replaced) {
    if (*replaced == gathered->vector_count) {
        return *value;
    }
    if (value == gathered->vectors[*replaced].value) {
        return placeholder_for(value, gathered->vectors[(*replaced)++].field);
    }
    if (value->kind != VALUE_ARRAY && value->kind != VALUE_OBJECT) {
        return *value;
    }
    value_t copy = value_sized(value->kind, value->count, gathered->arena);
    for (size_t i = 0; i < value->count; i++) {
        if (value->kind == VALUE_ARRAY) {
            copy.items[i] = with_placeholders(&value->items[i], gathered, replaced);
        } else {
            const member_t *member = &value->members[i];
            copy.members[i] =
                (member_t){member->key, with_placeholders(&member->value, gathered, replaced)};
        }
    }
    return copy;
}

static slice_t store(const value_t *object, const gathered_t *gathered) {
    enum { TYPICAL_BYTES = 1000 };
    value_t replaced = with_placeholders(object, gathered, &(size_t){0});
    buffer_t bytes = {0};
    buffer_reserve(&bytes, TYPICAL_BYTES);
    pack_append(&bytes, &replaced);
    slice_t stored = arena_copy(gathered->arena, buffer_slice(&bytes));
    buffer_free(&bytes);
    return stored;
}

const field_values_t *document_field(const document_t *document, slice_t name) {
    for (size_t i = 0; name.size && i < document->field_count; i++) {
        if (slice_equal(document->fields[i].field->name, name)) {
            return &document->fields[i];
        }
    }
    return NULL;
}

double document_number(const field_values_t *values, size_t position) {
    return values->field->type == FIELD_INT ? (double)values->integers[position]
                                            : values->reals[position];
}

static status_t check_popularity(const document_t *document, const schema_t *schema,
                                 failure_t *err) {
    const field_values_t *values = document_field(document, schema->suggest[SUGGEST_POPULARITY]);
    for (size_t i = 0; values && i < values->count; i++) {
        if (document_number(values, i) < 0) {
            return failure_set(err, STATUS_INVALID,
                               "field \"%.*s\" is the popularity of suggestions, and %g is below 0",
                               SLICE_ARGS(values->field->name), document_number(values, i));
        }
    }
    return STATUS_OK;
}

static status_t parse(document_t *out, slice_t id, const value_t *object, const schema_t *schema,
                      gathered_t gathered, failure_t *err) {
    status_t status = leaves_visit(object, schema, gather, &gathered, err);
    if (!status) {
        *out =
            (document_t){.id = arena_copy(gathered.arena, id), .stored = store(object, &gathered)};
        status = read_fields(out, &gathered, schema->field_count, err);
    }
    free(gathered.entries.items);
    return status ? status : check_popularity(out, schema, err);
}

status_t document_parse(document_t *out, slice_t id, const value_t *object, const schema_t *schema,
                        arena_t *arena, failure_t *err) {
    return parse(out, id, object, schema, (gathered_t){.arena = arena}, err);
}

status_t document_parse_stored(document_t *out, slice_t id, const value_t *object,
                               const schema_t *schema, arena_t *arena, failure_t *err) {
    return parse(out, id, object, schema, (gathered_t){.arena = arena, .keeps_placeholders = true},
                 err);
}

static status_t gather_known(void *context, const leaf_t *leaf, failure_t *err) {
    return leaf->field ? gather(context, leaf, err) : STATUS_OK;
}

size_t document_texts(const value_t *stored, slice_t field, const slice_t **texts, arena_t *arena) {
    field_t only = field_default(field, FIELD_KEYWORD);
    schema_t schema = {.fields = &only, .field_count = 1};
    gathered_t gathered = {.arena = arena};
    failure_t err;
    if (leaves_visit(stored, &schema, gather_known, &gathered, &err)) {
        gathered.entries.count = 0; /* cannot be a document that document_parse accepted */
    }
    slice_t *found = arena_array(arena, slice_t, gathered.entries.count);
    size_t count = 0;
    for (size_t i = 0; i < gathered.entries.count; i++) {
        count += read_text(gathered.entries.items[i].value, &found[count], arena);
    }
    free(gathered.entries.items);
    *texts = found;
    return count;
}
