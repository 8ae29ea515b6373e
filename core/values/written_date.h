/* Dates as people, spreadsheets, databases and programs write them. */
#pragma once

#include "core/base/date.h"
#include "core/base/value.h"

typedef enum { ORDER_UNKNOWN, ORDER_DAY_FIRST, ORDER_MONTH_FIRST } date_order_t;

typedef struct {
    date_t date;        /* where it `is_open`, with the day first */
    date_order_t shows; /* the order that its spelling proves: 13/04/2024 */
    bool is_open;       /* it is another date in each order: 01/02/2024 */
    date_t month_first; /* where it is open */
    bool is_code;       /* it may as well be a version or a part number: 10.11.12 */
    bool lacks_century; /* it is not read, and only because of a year such as 55 */
} written_date_t;

/* Parses all of `text` but the spaces around it. docs/values.md lists the spellings. */
bool written_date_parse(slice_t text, written_date_t *out);

/* False if it is no date in that order, or if it is open and the order is unknown. */
bool written_date_in_order(const written_date_t *written, date_order_t order, date_t *date);

/* A date that needs no order, and is no code. */
bool written_date_parse_plain(slice_t text, date_t *date);

/* The start of a month: 2016-03, 03/2016 or March 2016. */
bool written_month_parse(slice_t text, int64_t *time_us);
/* The start of a year of four digits. */
bool written_year_parse(slice_t text, int64_t *time_us);

typedef enum { EPOCH_UNKNOWN, EPOCH_SECONDS, EPOCH_MILLISECONDS, EPOCH_EXCEL } epoch_unit_t;

/* Reads a time since 1970, or a spreadsheet's serial number. An unknown unit is told by the
 * number's size, from seconds to nanoseconds, so each reaches from 1973 to 2286, and as far before
 * 1970; and 20240229 is a day. */
bool date_of_number(const value_t *number, epoch_unit_t unit, int64_t *time_us);
