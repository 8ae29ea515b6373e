/* Split, fold, stem. Each word may have parts, and end joined forms, which are folded and stemmed
 * alike. Stemming a word, or folding one that is not ASCII, costs many times more than looking it
 * up, and texts repeat their words, so the results are remembered. */
#include "core/text/analyzer.h"

#include <inttypes.h>

#include "core/base/arena.h"
#include "core/base/hash.h"
#include "core/base/intern.h"
#include "core/base/limits.h"
#include "core/text/fold.h"
#include "core/text/joins.h"
#include "core/text/parts.h"
#include "core/text/splitter.h"
#include "core/text/stemmer.h"
#include "core/text/term.h"

/* A full cache is emptied. The common words soon return to it. */
enum { CACHE_WORDS = 1 << 17, CACHED_WORD_BYTES = 48, HASH_DIGITS = 16 };

/* Well short of any word that ends in a hash. */
enum { MOST_STEMMED_BYTES = 200 };

typedef struct {
    intern_t words;
    LIST(slice_t) results; /* by the word's number */
    arena_t arena;
} word_cache_t;

struct analyzer {
    splitter_t splitter;
    stemmer_t *stemmer; /* NULL for `standard` */
    uint32_t words;     /* of the text, so far */
    word_chain_t chain;
    tokens_t others; /* that end with the latest word */
    size_t others_taken;
    buffer_t folded;
    buffer_t joined;
    buffer_t stem;
    word_cache_t foldings;
    word_cache_t stems;
};

static void cache_free(word_cache_t *cache) {
    intern_free(&cache->words);
    free(cache->results.items);
    arena_free(&cache->arena);
    *cache = (word_cache_t){0};
}

/* The word's result, for the caller to fill in if its data is NULL. */
static slice_t *cache_find(word_cache_t *cache, slice_t word) {
    if (cache->results.count == CACHE_WORDS) {
        cache_free(cache);
    }
    uint32_t number = intern_add(&cache->words, word);
    if (number == cache->results.count) {
        list_push(&cache->results, (slice_t){0});
    }
    return &cache->results.items[number];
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
        free((*analyzer)->others.items);
        buffer_free(&(*analyzer)->folded);
        buffer_free(&(*analyzer)->joined);
        buffer_free(&(*analyzer)->stem);
        cache_free(&(*analyzer)->foldings);
        cache_free(&(*analyzer)->stems);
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

static slice_t fold_afresh(buffer_t *folded, slice_t text, bool is_lowered) {
    if (!is_lowered) {
        folded->size = 0;
        fold_append(folded, text);
    }
    if (folded->size > LIMIT_WORD_BYTES) {
        shorten(folded);
    }
    return buffer_slice(folded);
}

static slice_t fold(analyzer_t *analyzer, slice_t text) {
    bool ascii = lower_ascii(&analyzer->folded, text);
    if (ascii || text.size > CACHED_WORD_BYTES) {
        return fold_afresh(&analyzer->folded, text, ascii);
    }
    slice_t *known = cache_find(&analyzer->foldings, buffer_slice(&analyzer->folded));
    if (!known->data) {
        *known = arena_copy(&analyzer->foldings.arena, fold_afresh(&analyzer->folded, text, false));
    }
    return *known;
}

static slice_t stem_afresh(analyzer_t *analyzer, slice_t written) {
    analyzer->stem.size = 0;
    buffer_append_slice(&analyzer->stem, written);
    stemmer_apply(analyzer->stemmer, &analyzer->stem);
    return buffer_slice(&analyzer->stem);
}

slice_t analyzer_stem(analyzer_t *analyzer, slice_t written) {
    if (!analyzer->stemmer || !written.size || written.size > MOST_STEMMED_BYTES) {
        return written;
    }
    if (written.size > CACHED_WORD_BYTES) {
        return stem_afresh(analyzer, written);
    }
    slice_t *known = cache_find(&analyzer->stems, written);
    if (!known->data) {
        *known = arena_copy(&analyzer->stems.arena, stem_afresh(analyzer, written));
    }
    return *known;
}

void analyzer_start(analyzer_t *analyzer, slice_t text) {
    assert(text.size <= UINT32_MAX);
    splitter_start(&analyzer->splitter, text);
    analyzer->words = 0;
    analyzer->chain = (word_chain_t){0};
    analyzer->others.count = analyzer->others_taken = 0;
}

void analyzer_start_without_signs(analyzer_t *analyzer, slice_t text) {
    analyzer_start(analyzer, text);
    analyzer->splitter.skips_signs = true;
}

static inline bool next_word(analyzer_t *analyzer, token_t *token) {
    splitter_t *splitter = &analyzer->splitter;
    for (slice_t word; splitter_next(splitter, &word);) {
        bool is_ready = splitter->is_folded && word.size <= LIMIT_WORD_BYTES;
        slice_t written = is_ready ? word : fold(analyzer, word);
        if (written.size) {
            uint32_t start = (uint32_t)(word.data - splitter->text.data);
            *token = (token_t){.written = written,
                               .start = start,
                               .end = start + (uint32_t)word.size,
                               .position = analyzer->words++,
                               .span = 1};
            return true;
        }
    }
    return false;
}

static bool next_other(analyzer_t *analyzer, token_t *token) {
    while (analyzer->others_taken < analyzer->others.count) {
        *token = analyzer->others.items[analyzer->others_taken++];
        slice_t text = {analyzer->splitter.text.data + token->start, token->end - token->start};
        token->written = fold(analyzer, text);
        if (token->kind == TOKEN_JOINED) {
            analyzer->joined.size = 0;
            joins_append(&analyzer->joined, token->written);
            token->written = buffer_slice(&analyzer->joined);
        }
        if (token->written.size) {
            return true;
        }
    }
    analyzer->others.count = analyzer->others_taken = 0;
    return false;
}

/* Most words are plain and stand between spaces, so they need no second look. */
bool analyzer_next_written(analyzer_t *analyzer, token_t *token) {
    if (analyzer->others.count && next_other(analyzer, token)) {
        return true;
    }
    if (!next_word(analyzer, token)) {
        return false;
    }
    slice_t text = analyzer->splitter.text;
    if (!analyzer->splitter.is_plain) {
        parts_find(&analyzer->others, text, token);
    }
    if (analyzer->chain.next_start || (token->end < text.size && text.data[token->end] != ' ')) {
        joins_find(&analyzer->others, &analyzer->chain, text, token);
    }
    return true;
}

static bool add_stem(analyzer_t *analyzer, token_t *token) {
    token->word = analyzer_stem(analyzer, token->written);
    return true;
}

bool analyzer_next(analyzer_t *analyzer, token_t *token) {
    return next_word(analyzer, token) && add_stem(analyzer, token);
}

bool analyzer_next_term(analyzer_t *analyzer, token_t *token) {
    return analyzer_next_written(analyzer, token) && add_stem(analyzer, token);
}

bool name_append(buffer_t *out, slice_t text) {
    size_t before = out->size;
    buffer_append_byte(out, TERM_NAME);
    size_t start = out->size;
    analyzer_t *analyzer = analyzer_of(NULL);
    analyzer_start(analyzer, text);
    for (token_t token; out->size - start <= LIMIT_WORD_BYTES && next_word(analyzer, &token);) {
        joins_append(out, token.written);
    }
    analyzer_destroy(&analyzer);
    bool is_name = out->size > start && out->size - start <= LIMIT_WORD_BYTES;
    out->size = is_name ? out->size : before;
    return is_name;
}
