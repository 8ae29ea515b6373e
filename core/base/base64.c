#include "core/base/base64.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* What to add to a base64 character to get its 6-bit value. Zero for any other byte. */
static const int8_t offsets[256] = {
    ['A' ... 'Z'] = -'A', ['a' ... 'z'] = 26 - 'a', ['0' ... '9'] = 52 - '0',
    ['+'] = 62 - '+',     ['/'] = 63 - '/',
};

static slice_t without_padding(slice_t text) {
    for (int i = 0; i < 2 && text.size && text.data[text.size - 1] == '='; i++) {
        text.size--;
    }
    return text;
}

bool base64_decoded_size(slice_t text, size_t *size) {
    text = without_padding(text);
    for (size_t i = 0; i < text.size; i++) {
        if (!offsets[(uint8_t)text.data[i]]) {
            return false;
        }
    }
    *size = text.size * 6 / 8;
    return text.size % 4 != 1;
}

void base64_decode(slice_t text, void *out) {
    text = without_padding(text);
    uint8_t *next = out;
    uint32_t bits = 0;
    unsigned held = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t letter = (uint8_t)text.data[i];
        bits = bits << 6 | (uint32_t)(letter + offsets[letter]);
        held += 6;
        if (held >= 8) {
            held -= 8;
            *next++ = (uint8_t)(bits >> held);
        }
    }
}

slice_t base64_encode(slice_t bytes, arena_t *arena) {
    size_t size = (bytes.size + 2) / 3 * 4;
    char *text = memset(arena_alloc(arena, size, 1), '=', size);
    for (size_t bit = 0; bit < 8 * bytes.size; bit += 6) {
        size_t at = bit / 8;
        unsigned pair = (unsigned)(uint8_t)bytes.data[at] << 8 |
                        (at + 1 < bytes.size ? (uint8_t)bytes.data[at + 1] : 0U);
        text[bit / 6] = alphabet[pair >> (10 - bit % 8) & 63];
    }
    return (slice_t){text, size};
}
