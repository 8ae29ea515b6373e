/* Instants as microseconds since 1970, UTC, in the Gregorian calendar with no leap seconds. */
#pragma once

#include "core/base/buffer.h"

#define SECOND_US INT64_C(1000000)
#define DAY_US (86400 * SECOND_US)

typedef struct {
    int64_t time_us;
    bool whole_day; /* no time was given, and `time_us` is the day's first instant */
} date_t;

/* Parses all of `text`: YYYY-MM-DD; optionally `T` or a space and hh:mm[:ss[.fraction]]; and then
 * optionally `Z`, ±hh, ±hhmm or ±hh:mm. No zone means UTC, and digits past the microsecond are
 * dropped. False for anything else, and for an instant outside the UTC years 0 to 9999. */
bool date_parse(slice_t text, date_t *date);

/* Such as 2024-02-29T12:00:00Z, with a fraction of 3 or 6 digits where there is one. */
void date_append(buffer_t *out, int64_t time_us);

typedef struct {
    int32_t year;
    int32_t month; /* 1 to 12 */
    int32_t day;   /* 1 to 31 */
} civil_t;

/* Days are numbered from 1970-01-01, which is day 0 and a Thursday. */
int64_t date_day(int64_t time_us);
int64_t civil_to_day(civil_t civil);
civil_t civil_from_day(int64_t day);
