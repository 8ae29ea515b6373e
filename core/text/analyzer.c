/* Split, fold, stem. Stemming a word, or folding one that is not ASCII, costs many times more than
 * looking it up, and texts repeat their words, so the results are remembered. */
#include "core/text/analyzer.h"

#include <inttypes.h>

#include "core/base/arena.h"
#include "core/base/hash.h"
#include "core/base/intern.h"
#include "core/base/limits.h"
#include "core/text/fold.h"
#include "core/text/splitter.h"
#include "core/text/stemmer.h"

/* A full cache is emptied. The common words soon return to it. */
enum { CACHE_WORDS = 1 << 17, CACHED_WORD_BYTES = 48, HASH_DIGITS = 16 };

typedef struct {
    intern_t words;
    LIST(slice_t) results; /* by the word's number */
    arena_t arena;
} word_cache_t;

struct analyzer {
    splitter_t splitter;
    stemmer_t *stemmer; /* NULL for `standard` */
    buffer_t word;
    word_cache_t cache;
};

static void cache_free(word_cache_t *cache) {
    intern_free(&cache->words);
    free(cache->results.items);
    arena_free(&cache->arena);
    *cache = (word_cache_t){0};
}

static const char *find_language(slice_t name) {
    const char *const *language = stemmer_languages();
    while (*language && !slice_is(name, *language)) {
        language++;
    }
    return *language;
}

status_t analyzer_check(slice_t name, failure_t *err) {
    if (slice_is(name, "standard") || find_language(name)) {
        return STATUS_OK;
    }
    buffer_t names = {0};
    buffer_printf(&names, "standard");
    for (const char *const *language = stemmer_languages(); *language; language++) {
        buffer_printf(&names, ", %s", *language);
    }
    failure_format(err, STATUS_INVALID, "there is no analyzer \"%.*s\"; choose from %s",
                   SLICE_ARGS(name), names.data);
    buffer_free(&names);
    return failure_code(err);
}

static analyzer_t *analyzer_of(const char *language) {
    analyzer_t *analyzer = zalloc(sizeof *analyzer);
    analyzer->stemmer = language ? stemmer_new(language) : NULL;
    return analyzer;
}

status_t analyzer_new(analyzer_t **out, slice_t name, failure_t *err) {
    TRY(analyzer_check(name, err));
    *out = analyzer_of(find_language(name));
    return STATUS_OK;
}

void analyzer_destroy(analyzer_t **analyzer) {
    if (*analyzer) {
        splitter_free(&(*analyzer)->splitter);
        stemmer_destroy(&(*analyzer)->stemmer);
        buffer_free(&(*analyzer)->word);
        cache_free(&(*analyzer)->cache);
        free(*analyzer);
        *analyzer = NULL;
    }
}

/* The prefix keeps prefix searches working, and the hash keeps different words apart. */
static void shorten(buffer_t *word) {
    uint64_t hash = hash_bytes(buffer_slice(word));
    word->size = LIMIT_WORD_BYTES - HASH_DIGITS;
    while (((uint8_t)word->data[word->size] & 0xc0) == 0x80) {
        word->size--;
    }
    buffer_printf(word, "%016" PRIx64, hash);
}

/* Folds, stems and shortens the word that lower_ascii left in `analyzer->word`. */
static slice_t finish_word(analyzer_t *analyzer, slice_t written, bool ascii) {
    buffer_t *word = &analyzer->word;
    if (!ascii) {
        word->size = 0;
        fold_append(word, written);
    }
    if (analyzer->stemmer && word->size && word->size <= LIMIT_WORD_BYTES) {
        stemmer_apply(analyzer->stemmer, word);
    }
    if (word->size > LIMIT_WORD_BYTES) {
        shorten(word);
    }
    return buffer_slice(word);
}

/* Lowercases ASCII letters. Returns true if the word is all ASCII, and so fully folded. */
static bool lower_ascii(buffer_t *out, slice_t written) {
    out->size = 0;
    char *lowered = buffer_reserve(out, written.size);
    unsigned all_bits = 0;
    for (size_t i = 0; i < written.size; i++) {
        all_bits |= (uint8_t)written.data[i];
        lowered[i] = ascii_lower(written.data[i]);
    }
    out->size = written.size;
    return all_bits < 0x80;
}

static slice_t analyze_word(analyzer_t *analyzer, slice_t written) {
    if (analyzer->splitter.is_folded && !analyzer->stemmer && written.size <= LIMIT_WORD_BYTES) {
        return written;
    }
    bool ascii = lower_ascii(&analyzer->word, written);
    if ((ascii && !analyzer->stemmer) || written.size > CACHED_WORD_BYTES) {
        return finish_word(analyzer, written, ascii);
    }
    word_cache_t *cache = &analyzer->cache;
    if (cache->results.count == CACHE_WORDS) {
        cache_free(cache);
    }
    uint32_t number = intern_add(&cache->words, buffer_slice(&analyzer->word));
    if (number == cache->results.count) {
        list_push(&cache->results,
                  arena_copy(&cache->arena, finish_word(analyzer, written, ascii)));
    }
    return cache->results.items[number];
}

void analyzer_start(analyzer_t *analyzer, slice_t text) {
    assert(text.size <= UINT32_MAX);
    splitter_start(&analyzer->splitter, text);
}

bool analyzer_next(analyzer_t *analyzer, token_t *token) {
    slice_t written;
    while (splitter_next(&analyzer->splitter, &written)) {
        slice_t word = analyze_word(analyzer, written);
        if (word.size) {
            uint32_t start = (uint32_t)(written.data - analyzer->splitter.text.data);
            *token = (token_t){word, start, start + (uint32_t)written.size};
            return true;
        }
    }
    return false;
}
