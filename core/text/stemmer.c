/* A word typed without its accents must find the word that has them, so a stem can depend only on
 * the folded word. But the Romance stemmers know their endings by the accents. So we fold first,
 * and then put back the accents that a common ending nearly always has. */
#include "core/text/stemmer.h"

#include <libstemmer.h>

#include "core/text/fold.h"

/* In each table, the first ending that matches is used. */
typedef struct {
    const char *folded;
    const char *accented;
} ending_t;

static const ending_t french[] = {
    {"ee", "ée"},
    {"ees", "ées"},
    {"iere", "ière"},
    {"ieres", "ières"},
    {"erent", "èrent"},
    {"ierement", "ièrement"},
    {"alite", "alité"},
    {"alites", "alités"},
    {"ilite", "ilité"},
    {"ilites", "ilités"},
    {"ivite", "ivité"},
    {"ivites", "ivités"},
    {0},
};
static const ending_t spanish[] = {
    {"acion", "ación"},
    {"ucion", "ución"},
    {"logia", "logía"},
    {"logias", "logías"},
    {"ancia", "ancia"},
    {"ancias", "ancias"},
    {"encia", "encia"},
    {"encias", "encias"},
    {"ia", "ía"},
    {"ias", "ías"},
    {"ian", "ían"},
    {"iamos", "íamos"},
    {"abamos", "ábamos"},
    {"are", "aré"},
    {"era", "erá"},
    {"ira", "irá"},
    {0},
};
static const ending_t portuguese[] = {
    {"cao", "ção"},       {"coes", "ções"},
    {"avel", "ável"},     {"aveis", "ável"},
    {"ivel", "ível"},     {"iveis", "ível"},
    {"encia", "ência"},   {"encias", "ências"},
    {"avamos", "ávamos"}, {0},
};
static const ending_t italian[] = {
    {"alita", "alità"}, {"ilita", "ilità"}, {"ivita", "ività"}, {"era", "erà"}, {"ira", "irà"}, {0},
};

static const ending_t *endings_of(const char *language) {
    static const ending_t none[] = {{0}};
    static const struct {
        const char *language;
        const ending_t *endings;
    } table[] = {
        {"french", french}, {"spanish", spanish}, {"portuguese", portuguese}, {"italian", italian}};
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (strcmp(table[i].language, language) == 0) {
            return table[i].endings;
        }
    }
    return none;
}

struct stemmer {
    struct sb_stemmer *snowball;
    const ending_t *endings;
};

const char *const *stemmer_languages(void) {
    return sb_stemmer_list();
}

stemmer_t *stemmer_new(const char *language) {
    stemmer_t *stemmer = zalloc(sizeof *stemmer);
    *stemmer = (stemmer_t){sb_stemmer_new(language, "UTF_8"), endings_of(language)};
    assert(stemmer->snowball);
    return stemmer;
}

void stemmer_destroy(stemmer_t **stemmer) {
    if (*stemmer) {
        sb_stemmer_delete((*stemmer)->snowball);
        free(*stemmer);
        *stemmer = NULL;
    }
}

static void restore_accents(buffer_t *word, const ending_t *ending) {
    for (; ending->folded; ending++) {
        size_t size = strlen(ending->folded);
        if (word->size > size &&
            memcmp(word->data + word->size - size, ending->folded, size) == 0) {
            word->size -= size;
            buffer_append_slice(word, slice_of(ending->accented));
            return;
        }
    }
}

void stemmer_apply(stemmer_t *stemmer, buffer_t *word) {
    restore_accents(word, stemmer->endings);
    const sb_symbol *symbols =
        sb_stemmer_stem(stemmer->snowball, (const sb_symbol *)word->data, (int)word->size);
    assert(symbols);
    slice_t stem = {(const char *)symbols, (size_t)sb_stemmer_length(stemmer->snowball)};
    if (!stem.size) {
        return;
    }
    word->size = 0;
    if (ascii_prefix_size(stem) == stem.size) {
        buffer_append_slice(word, stem);
    } else {
        fold_append(word, stem);
    }
}
