/* A pattern is tried out: a known day is written in it, and must be read back as that day. So there
 * is no second list of the spellings that date fields take. */
#include "core/schema/es_date_format.h"

#include <ctype.h>

#include "core/base/number.h"

static const civil_t SAMPLE_DAY = {2024, 4, 13};

/* How a run of one letter writes 15:20:30 UTC on that day, a Saturday; or NULL. */
static const char *sample_of(char letter, size_t count) {
    static const struct {
        const char *letters;
        size_t most;
        const char *sample;
    } runs[] = {
        {"yuY", 1, "2024"},   {"yuY", 2, "24"},   {"yuY", 4, "2024"}, {"ML", 2, "04"},
        {"ML", 3, "Apr"},     {"ML", 4, "April"}, {"d", 2, "13"},     {"E", 3, "Sat"},
        {"E", 4, "Saturday"}, {"Hk", 2, "15"},    {"hK", 2, "03"},    {"a", 1, "PM"},
        {"m", 2, "20"},       {"s", 2, "30"},     {"Sn", 9, "000"},   {"ZXx", 5, "+00:00"},
        {"z", 3, "UTC"},
    };
    for (size_t i = 0; letter && i < COUNT_OF(runs); i++) {
        if (strchr(runs[i].letters, letter) && count <= runs[i].most) {
            return runs[i].sample;
        }
    }
    return NULL;
}

/* Quotes enclose plain text, and brackets a part that may be absent. */
static bool write_sample(buffer_t *out, slice_t pattern) {
    bool is_quoted = false;
    for (size_t at = 0, count; at < pattern.size; at += count) {
        char letter = pattern.data[at];
        count = 1;
        if (letter == '\'') {
            is_quoted = !is_quoted;
        } else if (!is_quoted && isalpha((unsigned char)letter)) {
            while (at + count < pattern.size && pattern.data[at + count] == letter) {
                count++;
            }
            const char *sample = sample_of(letter, count);
            if (!sample) {
                return false;
            }
            buffer_append_slice(out, slice_of(sample));
        } else if (letter != '[' && letter != ']') {
            buffer_append_byte(out, (uint8_t)letter);
        }
    }
    return true;
}

/* If it is, `all` learns what a field needs to read it. */
static bool is_sample_day(slice_t sample, es_date_format_t *all) {
    written_date_t written = {0};
    date_t date;
    value_t number = value_int(0);
    bool is_digits = number_parse_int(sample, &number.integer);
    bool is_date = is_digits ? date_of_number(&number, EPOCH_UNKNOWN, &date.time_us)
                             : written_date_parse(sample, &written) &&
                                   written_date_in_order(&written, all->order, &date);
    if (!is_date || date_day(date.time_us) != civil_to_day(SAMPLE_DAY)) {
        return false;
    }
    all->order = all->order ? all->order : written.shows;
    all->has_digits |= is_digits;
    return true;
}

/* The pattern of a format that is built in. Any other is taken for a pattern already. */
static slice_t pattern_of(slice_t name) {
    static const char *const named[][2] = {
        {"date_hour_", "yyyy-MM-dd'T'HH:mm"},
        {"date_hour", "yyyy-MM-dd'T'HH"},
        {"date", "yyyy-MM-dd"},
        {"iso8601", "yyyy-MM-dd"},
        {"year_month_day", "yyyy-MM-dd"},
        {"year_month", "yyyy-MM"},
        {"basic_date_time", "yyyyMMdd'T'HHmmssZ"},
        {"basic_date", "yyyyMMdd"},
    };
    slice_t strict = SLICE("strict_");
    slice_t plain = slice_from(name, slice_starts_with(name, strict) ? strict.size : 0);
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (slice_starts_with(plain, slice_of(named[i][0]))) {
            return slice_of(named[i][1]);
        }
    }
    return name;
}

static bool add_format(es_date_format_t *all, slice_t name) {
    if (slice_is(name, "epoch_millis") || slice_is(name, "epoch_second")) {
        epoch_unit_t unit = slice_is(name, "epoch_millis") ? EPOCH_MILLISECONDS : EPOCH_SECONDS;
        all->epoch = all->epoch ? all->epoch : unit;
        return all->epoch == unit;
    }
    buffer_t sample = {0};
    bool is_read =
        write_sample(&sample, pattern_of(name)) && is_sample_day(buffer_slice(&sample), all);
    buffer_free(&sample);
    return is_read;
}

es_date_format_t es_date_format(slice_t format, arena_t *arena) {
    es_date_format_t all = {0};
    buffer_t unread = {0};
    while (format.size) {
        const char *bars = memmem(format.data, format.size, "||", 2);
        slice_t name = {format.data, bars ? (size_t)(bars - format.data) : format.size};
        format = slice_from(format, bars ? name.size + 2 : name.size);
        if (add_format(&all, slice_trim(name))) {
            all.is_read = true;
        } else {
            buffer_append_slice(&unread, unread.size ? SLICE("||") : SLICE(""));
            buffer_append_slice(&unread, name);
        }
    }
    all.epoch = all.has_digits ? EPOCH_UNKNOWN : all.epoch;
    all.unread = arena_copy(arena, buffer_slice(&unread));
    buffer_free(&unread);
    return all;
}
