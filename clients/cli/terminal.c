#include "clients/cli/terminal.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unictype.h>
#include <unistd.h>
#include <unistr.h>
#include <uniwidth.h>

#include "core/base/json.h"
#include "core/base/system.h"

void print_json(FILE *out, const value_t *value) {
    buffer_t line = {0};
    json_append(&line, value);
    buffer_append_byte(&line, '\n');
    fwrite(line.data, 1, line.size, out);
    buffer_free(&line);
}

static bool is_control(ucs4_t letter) {
    return uc_is_cntrl(letter) || uc_is_property_bidi_control(letter);
}

size_t print_text(FILE *out, slice_t text, size_t columns) {
    size_t used = 0;
    while (text.size) {
        ucs4_t letter;
        text = slice_from(text, (size_t)u8_mbtouc(&letter, (const uint8_t *)text.data, text.size));
        letter = is_control(letter) ? ' ' : letter;
        size_t width = (size_t)uc_width(letter, "UTF-8");
        if (used + width + (text.size > 0) > columns) {
            fputs("…", out);
            return used + 1;
        }
        uint8_t bytes[6];
        fwrite(bytes, 1, (size_t)u8_uctomb(bytes, letter, sizeof bytes), out);
        used += width;
    }
    return used;
}

void print_line(FILE *out, slice_t text) {
    print_text(out, text, SIZE_MAX);
    fputc('\n', out);
}

size_t print_value(FILE *out, const value_t *value, size_t columns) {
    if (value->kind == VALUE_TEXT) {
        return print_text(out, value->text, columns);
    }
    buffer_t json = {0};
    json_append(&json, value);
    size_t used = print_text(out, buffer_slice(&json), columns);
    buffer_free(&json);
    return used;
}

void print_style(style_t style) {
    if (isatty(STDOUT_FILENO) && !getenv("NO_COLOR")) {
        printf("\033[%dm", style);
    }
}

size_t terminal_columns(void) {
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col >= 40 ? size.ws_col : 100;
}

status_t terminal_flush(failure_t *err) {
    return fflush(stdout) || ferror(stdout) ? failure_errno(err, "write to standard output")
                                            : STATUS_OK;
}

static int64_t report_interval_ns(const progress_bar_t *bar) {
    return bar->on_terminal ? 100 * MILLISECOND_NS : 5 * SECOND_NS;
}

static void report(progress_t *progress, const char *stage, uint64_t done, uint64_t total) {
    enum { CELLS = 30 };
    progress_bar_t *bar = (progress_bar_t *)progress;
    int64_t now_ns = clock_now_ns();
    if (now_ns < bar->next_ns) {
        return;
    }
    bar->next_ns = now_ns + report_interval_ns(bar);
    bar->drawn = bar->on_terminal;
    fprintf(stderr, "%s%s ", bar->on_terminal ? "\r\033[K" : "", stage);
    for (uint64_t cell = 0; bar->on_terminal && total && cell < CELLS; cell++) {
        fputs(cell * total < done * CELLS ? "█" : "░", stderr);
    }
    fprintf(stderr, " %" PRIu64 "%s%s", total ? 100 * done / total : done, total ? "%" : "",
            bar->on_terminal ? "" : "\n");
}

progress_bar_t progress_bar_start(void) {
    progress_bar_t bar = {.progress = {report}, .on_terminal = isatty(STDERR_FILENO)};
    bar.next_ns = clock_now_ns() + report_interval_ns(&bar);
    return bar;
}

void progress_bar_clear(progress_bar_t *bar) {
    if (bar->drawn) {
        fputs("\r\033[K", stderr);
        bar->drawn = false;
    }
}
