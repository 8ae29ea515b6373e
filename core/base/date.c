/* Calendar arithmetic counts years from 1 March, which puts the leap day last. */
#include "core/base/date.h"

enum { DAYS_IN_400_YEARS = 146097, DAYS_FROM_MARCH_OF_0_TO_1970 = 719468, LAST_YEAR = 9999 };

static int64_t divide_down(int64_t number, int64_t divisor) {
    return number / divisor - (number % divisor < 0);
}

static int64_t days_before_year(int64_t year) {
    return 365 * year + divide_down(year, 4) - divide_down(year, 100) + divide_down(year, 400);
}

/* From March on, every five months have 153 days. */
static int64_t days_before_month(int64_t months_since_march) {
    return (153 * months_since_march + 2) / 5;
}

int64_t date_day(int64_t time_us) {
    return divide_down(time_us, DAY_US);
}

int64_t civil_to_day(civil_t civil) {
    return days_before_year(civil.year - (civil.month < 3)) +
           days_before_month((civil.month + 9) % 12) + civil.day - 1 - DAYS_FROM_MARCH_OF_0_TO_1970;
}

civil_t civil_from_day(int64_t day) {
    day += DAYS_FROM_MARCH_OF_0_TO_1970;
    int64_t year = divide_down(400 * day, DAYS_IN_400_YEARS) + 1;
    while (days_before_year(year) > day) {
        year--;
    }
    day -= days_before_year(year);
    int64_t months = (5 * day + 2) / 153;
    return (civil_t){(int32_t)(year + (months >= 10)), (int32_t)((months + 2) % 12 + 1),
                     (int32_t)(day - days_before_month(months) + 1)};
}

static bool take_number(slice_t *text, size_t digits, int32_t most, int32_t *number) {
    *number = 0;
    for (size_t i = 0; i < digits; i++) {
        if (i == text->size || text->data[i] < '0' || text->data[i] > '9') {
            return false;
        }
        *number = 10 * *number + (text->data[i] - '0');
    }
    *text = slice_from(*text, digits);
    return *number <= most;
}

static bool take_day(slice_t *text, int64_t *time_us) {
    civil_t civil;
    if (!(take_number(text, 4, LAST_YEAR, &civil.year) && slice_take_any(text, "-") &&
          take_number(text, 2, 12, &civil.month) && slice_take_any(text, "-") &&
          take_number(text, 2, 31, &civil.day))) {
        return false;
    }
    int64_t day = civil_to_day(civil);
    *time_us = day * DAY_US;
    /* A day or month that does not exist comes back as another month. */
    return civil_from_day(day).month == civil.month;
}

static bool take_seconds(slice_t *text, int64_t *time_us) {
    int32_t seconds;
    if (!take_number(text, 2, 59, &seconds)) {
        return false;
    }
    *time_us += seconds * SECOND_US;
    if (!slice_take_any(text, ".,")) {
        return true;
    }
    size_t size_before = text->size;
    int32_t digit;
    for (int64_t unit_us = SECOND_US / 10; take_number(text, 1, 9, &digit); unit_us /= 10) {
        *time_us += digit * unit_us;
    }
    return text->size < size_before;
}

static bool take_clock(slice_t *text, int64_t *time_us) {
    int32_t hours;
    int32_t minutes;
    if (!(take_number(text, 2, 23, &hours) && slice_take_any(text, ":") &&
          take_number(text, 2, 59, &minutes))) {
        return false;
    }
    *time_us += (hours * 60 + minutes) * (60 * SECOND_US);
    return !slice_take_any(text, ":") || take_seconds(text, time_us);
}

static bool take_zone(slice_t *text, int64_t *time_us) {
    if (!text->size || slice_take_any(text, "Zz")) {
        return true;
    }
    int64_t sign = text->data[0] == '-' ? -1 : 1;
    int32_t hours;
    int32_t minutes = 0;
    if (!slice_take_any(text, "+-") || !take_number(text, 2, 23, &hours) ||
        ((slice_take_any(text, ":") || text->size) && !take_number(text, 2, 59, &minutes))) {
        return false;
    }
    *time_us -= sign * (hours * 60 + minutes) * (60 * SECOND_US);
    return true;
}

bool date_parse(slice_t text, date_t *date) {
    if (!take_day(&text, &date->time_us)) {
        return false;
    }
    date->whole_day = text.size == 0;
    if (date->whole_day) {
        return true;
    }
    if (!(slice_take_any(&text, "Tt ") && take_clock(&text, &date->time_us) &&
          take_zone(&text, &date->time_us) && text.size == 0)) {
        return false;
    }
    int32_t year = civil_from_day(date_day(date->time_us)).year;
    return year >= 0 && year <= LAST_YEAR;
}

void date_append(buffer_t *out, int64_t time_us) {
    civil_t civil = civil_from_day(date_day(time_us));
    int64_t of_day_us = (time_us % DAY_US + DAY_US) % DAY_US;
    int seconds = (int)(of_day_us / SECOND_US);
    int fraction_us = (int)(of_day_us % SECOND_US);
    buffer_printf(out, "%.4d-%02d-%02dT%02d:%02d:%02d", civil.year, civil.month, civil.day,
                  seconds / 3600, seconds / 60 % 60, seconds % 60);
    if (fraction_us % 1000) {
        buffer_printf(out, ".%06d", fraction_us);
    } else if (fraction_us) {
        buffer_printf(out, ".%03d", fraction_us / 1000);
    }
    buffer_printf(out, "Z");
}
