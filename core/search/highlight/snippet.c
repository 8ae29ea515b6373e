#include "core/search/highlight/snippet.h"

#include <unistr.h>

#include "core/text/splitter.h"

typedef struct {
    slice_t text;
    uint32_t at;
    size_t code_points; /* before `at` */
    buffer_t html;
} html_writer_t;

/* Shrinks `room` to whole words. Where it reaches an end of the text, it keeps any punctuation. */
static text_range_t whole_words(slice_t text, text_range_t room) {
    text_range_t words = {room.start ? room.end : 0, room.end};
    if (room.start == 0 && room.end == text.size) {
        return words;
    }
    splitter_t splitter = {0};
    splitter_start(&splitter, text);
    for (slice_t word; splitter_next(&splitter, &word);) {
        uint32_t start = (uint32_t)(word.data - text.data);
        if (start + word.size > room.end) {
            break;
        }
        words.start = start >= room.start ? MINIMUM(words.start, start) : words.start;
        words.end = room.end == text.size ? room.end : start + (uint32_t)word.size;
    }
    splitter_free(&splitter);
    return words;
}

static void skip_to(html_writer_t *self, uint32_t end) {
    self->code_points += u8_mbsnlen((const uint8_t *)self->text.data + self->at, end - self->at);
    self->at = end;
}

static void write_to(html_writer_t *self, uint32_t end) {
    static const char *const entities[256] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;"};
    for (const char *byte = self->text.data + self->at; byte < self->text.data + end; byte++) {
        const char *entity = entities[(uint8_t)*byte];
        buffer_append_slice(&self->html, entity ? slice_of(entity) : (slice_t){byte, 1});
    }
    skip_to(self, end);
}

static value_t pair(size_t start, size_t end, arena_t *arena) {
    value_t range = value_sized(VALUE_ARRAY, 2, arena);
    range.items[0] = value_count(start);
    range.items[1] = value_count(end);
    return range;
}

value_t highlight_snippet(slice_t text, text_range_t room, const text_range_t *marks, size_t count,
                          arena_t *arena) {
    text_range_t shown = whole_words(text, room);
    shown.start = MINIMUM(shown.start, marks[0].start);
    shown.end = MAXIMUM(shown.end, marks[count - 1].end);
    html_writer_t writer = {.text = text};
    skip_to(&writer, shown.start);
    size_t first_shown = writer.code_points;
    value_t ranges = value_array();
    for (size_t i = 0; i < count; i++) {
        write_to(&writer, marks[i].start);
        size_t start = writer.code_points;
        while (i + 1 < count && marks[i + 1].start == marks[i].end) {
            i++;
        }
        buffer_append_slice(&writer.html, SLICE("<mark>"));
        write_to(&writer, marks[i].end);
        buffer_append_slice(&writer.html, SLICE("</mark>"));
        value_append(&ranges, pair(start, writer.code_points, arena), arena);
    }
    write_to(&writer, shown.end);

    value_t snippet = value_object();
    value_add(&snippet, "snippet", value_text(arena_copy(arena, buffer_slice(&writer.html))),
              arena);
    value_add(&snippet, "ranges", ranges, arena);
    if (shown.end - shown.start < text.size) {
        value_add(&snippet, "span", pair(first_shown, writer.code_points, arena), arena);
    }
    buffer_free(&writer.html);
    return snippet;
}
