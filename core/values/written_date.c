/* A date is [weekday] day [time [zone]], except that C's asctime puts the year after the time. */
#include "core/values/written_date.h"

#include <math.h>

#include "core/base/number.h"
#include "core/values/blank.h"

enum { SHORTEST_DATE_BYTES = 6, LONGEST_DATE_BYTES = 96, LAST_YEAR = 9999 };

/* Excel counts a 29 February 1900, so its days before that March are one off. */
enum { SERIAL_OF_1970 = 25569, FIRST_TRUE_SERIAL = 61 };

#define MINUTE_US (60 * SECOND_US)

typedef struct {
    civil_t civil;
    bool may_swap; /* the day and the month are both numbers, before the year */
    bool is_code;
    bool lacks_century;
    bool has_time;
    int64_t time_us; /* from the start of the day in UTC */
} date_parts_t;

/* Returns how many digits it consumed: none, if there are more than `most`. */
static size_t take_number(slice_t *text, size_t most, int32_t *number) {
    slice_t rest = *text;
    slice_t digits = number_take_digits(&rest);
    int64_t read;
    if (digits.size > most || !number_parse_int(digits, &read)) {
        return 0;
    }
    *number = (int32_t)read;
    *text = rest;
    return digits.size;
}

static bool take_word(slice_t *text, const char *word) {
    slice_t rest = *text;
    bool found = slice_is_any_case(take_letters(&rest), word);
    *text = found ? rest : *text;
    return found;
}

/* Consumes a name, or its first three letters or more, and returns its place from 1; or 0. */
static int32_t take_name(slice_t *text, const char *const *names) {
    slice_t rest = *text;
    slice_t word = take_letters(&rest);
    for (int32_t i = 0; word.size >= 3 && names[i]; i++) {
        size_t same = 0;
        while (same < word.size && ascii_lower(word.data[same]) == names[i][same]) {
            same++;
        }
        if (same == word.size) {
            slice_take_any(&rest, ".");
            *text = rest;
            return i + 1;
        }
    }
    return 0;
}

static bool take_month(slice_t *text, date_parts_t *parts) {
    static const char *const names[] = {"january",  "february", "march",  "april",     "may",
                                        "june",     "july",     "august", "september", "october",
                                        "november", "december", NULL};
    parts->civil.month = take_name(text, names);
    return parts->civil.month;
}

static void take_gap(slice_t *text) {
    slice_take_any(text, ",-/.");
    take_spaces(text);
}

static void take_weekday(slice_t *text) {
    static const char *const names[] = {"monday", "tuesday",  "wednesday", "thursday",
                                        "friday", "saturday", "sunday",    NULL};
    if (take_name(text, names)) {
        take_gap(text);
    }
}

static bool take_day_of_month(slice_t *text, date_parts_t *parts) {
    if (!take_number(text, 2, &parts->civil.day)) {
        return false;
    }
    (void)(take_word(text, "st") || take_word(text, "nd") || take_word(text, "rd") ||
           take_word(text, "th"));
    take_gap(text);
    return true;
}

/* Excel, POSIX and RFC 2822 agree on the century of two digits, except from 30 to 68. */
static size_t take_year(slice_t *text, date_parts_t *parts) {
    int32_t year = 0;
    size_t digits = take_number(text, 4, &year);
    parts->civil.year = digits == 4 ? year : year < 30 ? 2000 + year : 1900 + year;
    parts->lacks_century = digits == 2 && year >= 30 && year <= 68;
    return digits == 2 || year >= 1000 ? digits : 0;
}

static bool take_offset(slice_t *text, date_parts_t *parts) {
    int64_t sign = text->size && text->data[0] == '-' ? -1 : 1;
    int32_t hours = 0;
    int32_t minutes = 0;
    size_t digits = slice_take_any(text, "+-") ? take_number(text, 4, &hours) : 0;
    if (digits > 2) {
        minutes = hours % 100;
        hours /= 100;
    } else if (slice_take_any(text, ":") && take_number(text, 2, &minutes) != 2) {
        return false;
    }
    parts->time_us -= sign * (hours * 60 + minutes) * MINUTE_US;
    return digits && hours < 24 && minutes < 60;
}

/* The names of RFC 2822, and some others that mean only one thing. */
static bool take_zone_name(slice_t *text, int32_t *hours) {
    static const struct {
        const char *name;
        int32_t hours;
    } zones[] = {
        {"z", 0},    {"utc", 0},  {"gmt", 0},  {"ut", 0},   {"est", -5}, {"edt", -4},
        {"cst", -6}, {"cdt", -5}, {"mst", -7}, {"mdt", -6}, {"pst", -8}, {"pdt", -7},
        {"cet", 1},  {"cest", 2}, {"eet", 2},  {"eest", 3}, {"jst", 9},
    };
    for (size_t i = 0; i < COUNT_OF(zones); i++) {
        if (take_word(text, zones[i].name)) {
            *hours = zones[i].hours;
            return true;
        }
    }
    return false;
}

/* There may be none. After an offset, Go and JavaScript name the zone too, which adds nothing. */
static bool take_zone(slice_t *text, date_parts_t *parts) {
    int32_t hours = 0;
    take_spaces(text);
    take_zone_name(text, &hours);
    parts->time_us -= hours * (60 * MINUTE_US);
    if (!text->size || (text->data[0] != '+' && text->data[0] != '-')) {
        return true;
    }
    if (hours || !take_offset(text, parts)) {
        return false;
    }
    take_spaces(text);
    if (slice_starts_with(*text, SLICE("(")) && text->data[text->size - 1] == ')') {
        *text = slice_from(*text, text->size);
    }
    slice_t rest = *text;
    *text = take_letters(&rest).size <= 5 ? rest : *text;
    return true;
}

static bool take_seconds(slice_t *text, date_parts_t *parts) {
    int32_t seconds;
    if (take_number(text, 2, &seconds) != 2 || seconds > 59) {
        return false;
    }
    parts->time_us += seconds * SECOND_US;
    if (!slice_take_any(text, ".,")) {
        return true;
    }
    slice_t digits = number_take_digits(text);
    int64_t unit_us = SECOND_US;
    for (size_t i = 0; i < digits.size; i++) {
        unit_us /= 10;
        parts->time_us += (digits.data[i] - '0') * unit_us;
    }
    return digits.size;
}

static bool take_time(slice_t *text, date_parts_t *parts) {
    int32_t hours;
    int32_t minutes = 0;
    if (!take_number(text, 2, &hours)) {
        return false;
    }
    bool has_minutes = slice_take_any(text, ":");
    if (has_minutes && (take_number(text, 2, &minutes) != 2 || minutes > 59 ||
                        (slice_take_any(text, ":") && !take_seconds(text, parts)))) {
        return false;
    }
    take_spaces(text);
    bool is_am = take_word(text, "am") || take_prefix(text, SLICE("a.m."));
    bool is_pm = !is_am && (take_word(text, "pm") || take_prefix(text, SLICE("p.m.")));
    if (is_am || is_pm ? hours < 1 || hours > 12 : hours > 23 || !has_minutes) {
        return false;
    }
    hours = is_am || is_pm ? hours % 12 + 12 * is_pm : hours;
    parts->time_us += (hours * 60 + minutes) * MINUTE_US;
    parts->has_time = true;
    return take_zone(text, parts);
}

/* After "Mar": "3, 1994", or asctime's "3 12:00:00 1994", with a zone on either side of the year.
 */
static bool take_after_month(slice_t *text, date_parts_t *parts) {
    take_gap(text);
    if (!take_day_of_month(text, parts)) {
        return false;
    }
    slice_t rest = *text;
    number_take_digits(&rest);
    if (!slice_take_any(&rest, ":")) {
        return take_year(text, parts);
    }
    if (!take_time(text, parts)) {
        return false;
    }
    take_spaces(text);
    return take_year(text, parts) == 4 && take_zone(text, parts);
}

/* "3 March 1994", "3rd of March, 1994" or "03-Mar-94". */
static bool take_day_and_month_name(slice_t *text, date_parts_t *parts) {
    if (!take_day_of_month(text, parts)) {
        return false;
    }
    take_word(text, "of");
    take_spaces(text);
    if (!take_month(text, parts)) {
        return false;
    }
    take_gap(text);
    return take_year(text, parts);
}

/* Versions have dots too. Those that count by the calendar seldom pad: 2024.1.5. */
static bool is_dotted_code(const date_parts_t *parts, char mark, bool looks_like_date) {
    return mark == '.' && (!looks_like_date || parts->civil.year >= 2200);
}

/* "1994/03/03" or "1994-Mar-03". */
static bool take_year_first(slice_t *text, date_parts_t *parts) {
    if (take_year(text, parts) != 4 || !text->size) {
        return false;
    }
    const char mark[] = {text->data[0], '\0'};
    if (!slice_take_any(text, "/-. ")) {
        return false;
    }
    size_t digits = take_month(text, parts) ? 2
                    : *mark == ' '          ? 0
                                            : take_number(text, 2, &parts->civil.month);
    size_t day_digits =
        digits && slice_take_any(text, mark) ? take_number(text, 2, &parts->civil.day) : 0;
    parts->is_code = is_dotted_code(parts, *mark, digits + day_digits == 4);
    return day_digits;
}

/* "13/04/2024", or with the month first. */
static bool take_year_last(slice_t *text, date_parts_t *parts) {
    if (!take_number(text, 2, &parts->civil.day) || !text->size) {
        return false;
    }
    const char mark[] = {text->data[0], '\0'};
    if (!slice_take_any(text, "/-.") || !take_number(text, 2, &parts->civil.month) ||
        !slice_take_any(text, mark)) {
        return false;
    }
    size_t digits = take_year(text, parts);
    parts->may_swap = true;
    parts->is_code = is_dotted_code(parts, *mark, digits == 4) || (*mark == '-' && digits == 2);
    return digits;
}

static bool take_day(slice_t *text, date_parts_t *parts) {
    static bool (*const forms[])(slice_t *, date_parts_t *) = {take_year_last, take_year_first,
                                                               take_day_and_month_name};
    if (take_month(text, parts)) {
        return take_after_month(text, parts);
    }
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        slice_t rest = *text;
        *parts = (date_parts_t){0};
        if (forms[i](&rest, parts)) {
            *text = rest;
            return true;
        }
    }
    return false;
}

static bool split(slice_t text, date_parts_t *parts) {
    take_weekday(&text);
    if (!take_day(&text, parts)) {
        return false;
    }
    if (!text.size || parts->has_time) {
        return !text.size;
    }
    bool is_joined = slice_take_any(&text, "T,:");
    is_joined |= take_spaces(&text);
    take_word(&text, "at");
    take_spaces(&text);
    parts->is_code = false; /* a version has no time of day */
    return is_joined && take_time(&text, parts) && !text.size;
}

static bool date_of_parts(const date_parts_t *parts, civil_t civil, date_t *date) {
    if (civil.month < 1 || civil.month > 12 || civil.day < 1) {
        return false;
    }
    int64_t day = civil_to_day(civil);
    *date = (date_t){day * DAY_US + parts->time_us, !parts->has_time};
    return civil_from_day(day).day == civil.day &&
           civil_from_day(date_day(date->time_us)).year <= LAST_YEAR;
}

static bool read_parts(const date_parts_t *parts, written_date_t *out) {
    civil_t civil = parts->civil;
    out->is_code = parts->is_code;
    bool as_written = date_of_parts(parts, civil, &out->date);
    if (!parts->may_swap || civil.day == civil.month) {
        return as_written;
    }
    bool swapped =
        date_of_parts(parts, (civil_t){civil.year, civil.day, civil.month}, &out->month_first);
    out->is_open = as_written && swapped;
    out->shows = out->is_open ? ORDER_UNKNOWN : as_written ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
    out->date = as_written ? out->date : out->month_first;
    return as_written || swapped;
}

bool written_date_parse(slice_t text, written_date_t *out) {
    text = slice_trim(text);
    *out = (written_date_t){0};
    if (text.size < SHORTEST_DATE_BYTES || date_parse(text, &out->date)) {
        return text.size >= SHORTEST_DATE_BYTES;
    }
    date_parts_t parts = {0};
    if (text.size > LONGEST_DATE_BYTES || !split(text, &parts) || !read_parts(&parts, out)) {
        return false;
    }
    out->lacks_century = parts.lacks_century;
    return !parts.lacks_century;
}

bool written_date_in_order(const written_date_t *written, date_order_t order, date_t *date) {
    *date = written->is_open && order == ORDER_MONTH_FIRST ? written->month_first : written->date;
    return order ? !written->shows || written->shows == order : !written->is_open;
}

bool written_date_parse_plain(slice_t text, date_t *date) {
    written_date_t written;
    return written_date_parse(text, &written) && !written.is_code &&
           written_date_in_order(&written, ORDER_UNKNOWN, date);
}

static bool start_of(const date_parts_t *parts, int64_t *time_us) {
    date_t date = {0};
    bool exists = date_of_parts(parts, (civil_t){parts->civil.year, parts->civil.month, 1}, &date);
    *time_us = date.time_us;
    return exists;
}

static bool take_any_month(slice_t *text, date_parts_t *parts) {
    return take_month(text, parts) || take_number(text, 2, &parts->civil.month);
}

bool written_month_parse(slice_t text, int64_t *time_us) {
    date_parts_t parts = {0};
    text = slice_trim(text);
    bool is_read = take_any_month(&text, &parts)
                       ? slice_take_any(&text, "/- ") && take_year(&text, &parts) == 4
                       : take_year(&text, &parts) == 4 && slice_take_any(&text, "/- ") &&
                             take_any_month(&text, &parts);
    return is_read && !text.size && start_of(&parts, time_us);
}

bool written_year_parse(slice_t text, int64_t *time_us) {
    date_parts_t parts = {.civil.month = 1};
    text = slice_trim(text);
    return take_year(&text, &parts) == 4 && !text.size && start_of(&parts, time_us);
}

static bool scale(const value_t *number, int64_t unit_us, int64_t *time_us) {
    if (fabs(value_number(number)) * (double)unit_us > 1e18) {
        return false;
    }
    *time_us = number->kind == VALUE_INT ? number->integer * unit_us
                                         : llround(number->real * (double)unit_us);
    int32_t year = civil_from_day(date_day(*time_us)).year;
    return year >= 0 && year <= LAST_YEAR;
}

bool date_of_number(const value_t *number, epoch_unit_t unit, int64_t *time_us) {
    if (unit == EPOCH_EXCEL) {
        /* A fraction of a day is exact only to about a millisecond. */
        value_t time_ms = value_float(round((value_number(number) - SERIAL_OF_1970) * 86400e3));
        return value_number(number) >= FIRST_TRUE_SERIAL && scale(&time_ms, 1000, time_us);
    }
    if (unit) {
        return scale(number, unit == EPOCH_SECONDS ? SECOND_US : SECOND_US / 1000, time_us);
    }
    double size = fabs(value_number(number));
    bool is_whole = number->kind == VALUE_INT;
    if (is_whole && number->integer >= 10000000 && number->integer < 100000000) {
        int32_t digits = (int32_t)number->integer;
        date_t date = {0};
        bool exists = date_of_parts(
            &(date_parts_t){0}, (civil_t){digits / 10000, digits / 100 % 100, digits % 100}, &date);
        *time_us = date.time_us;
        return exists;
    }
    if (is_whole && size >= 1e17) {
        *time_us = number->integer / 1000 - (number->integer % 1000 < 0);
        return true;
    }
    for (int64_t unit_us = SECOND_US; unit_us; unit_us /= 1000) {
        if (size * (double)unit_us >= 1e14 && size * (double)unit_us < 1e16) {
            return scale(number, unit_us, time_us);
        }
    }
    return false;
}
