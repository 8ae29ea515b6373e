#include "core/io/http/retry_after.h"

#include <time.h>

#include "core/base/number.h"
#include "core/base/system.h"

/* Longer than anybody waits, and far from an overflow. */
#define LONGEST_S 1e9

static int64_t seconds_to_ns(double seconds) {
    return (int64_t)(MAXIMUM(0, MINIMUM(seconds, LONGEST_S)) * (double)SECOND_NS);
}

static bool header_number(const http_response_t *response, const char *name, double *number) {
    const char *text = http_header(&response->headers, name);
    return text && number_parse_float(slice_of(text), number);
}

int64_t retry_after_ns(const http_response_t *response) {
    double number;
    if (header_number(response, "retry-after-ms", &number)) {
        return seconds_to_ns(number / 1000);
    }
    if (header_number(response, "Retry-After", &number)) {
        return seconds_to_ns(number);
    }
    int64_t now_ns = response->date_ns ? response->date_ns : time(NULL) * SECOND_NS;
    return MAXIMUM(0, http_date_ns(http_header(&response->headers, "Retry-After")) - now_ns);
}

/* A duration as Go prints it, such as 6m0s, 1.5s or 20ms. A bare number is seconds. */
static int64_t duration_ns(const char *text) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ms", 0.001}, {"h", 3600}, {"m", 60}, {"s", 1}, {"", 1}};
    double seconds = 0;
    while (text && *text) {
        slice_t digits = {text, strspn(text, "0123456789.")};
        double number;
        if (!number_parse_float(digits, &number)) {
            return 0;
        }
        text += digits.size;
        size_t unit = 0;
        while (!slice_starts_with(slice_of(text), slice_of(units[unit].name))) {
            unit++;
        }
        text += strlen(units[unit].name);
        seconds += number * units[unit].seconds;
    }
    return seconds_to_ns(seconds);
}

int64_t rate_limit_reset_ns(const http_response_t *response) {
    int64_t requests_ns =
        duration_ns(http_header(&response->headers, "x-ratelimit-reset-requests"));
    int64_t tokens_ns = duration_ns(http_header(&response->headers, "x-ratelimit-reset-tokens"));
    double remaining;
    if (!header_number(response, "x-ratelimit-remaining-requests", &remaining)) {
        return MAXIMUM(requests_ns, tokens_ns);
    }
    return remaining > 0 ? tokens_ns : requests_ns;
}
