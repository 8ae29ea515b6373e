/* The digest is of behaviour, not of version numbers: libstemmer has none, and machines whose
 * libraries behave alike should agree. Analysing every character would take too long for a command,
 * so it reads the Unicode tables that decide what a word is, and analyses samples for the rest. */
#include "core/text/analysis.h"

#include <pthread.h>
#include <unictype.h>
#include <unistr.h>
#include <uniwbrk.h>

#include "core/base/hash.h"
#include "core/text/analyzer.h"
#include "core/text/letters.h"
#include "core/text/stemmer.h"

/* Raise this with any change to the rules in this folder or in core/segment/titles, or to how
 * postings are stored. */
enum { RULES_REVISION = 3 };

/* Unicode never changes how a letter folds once it is assigned. So a table of foldings can differ
 * only in new letters, and those show here. */
static uint8_t properties_of(ucs4_t letter) {
    bool is_in_word =
        uc_is_general_category_withtable(letter, UC_CATEGORY_MASK_L | UC_CATEGORY_MASK_N);
    return (uint8_t)(uc_wordbreak_property(letter) << 2 | letter_is_emoji(letter) << 1 |
                     is_in_word);
}

/* The large blocks of ideographs and syllables are uniform, so a step passes over most of them. */
static uint64_t hash_tables(uint64_t hash) {
    static const struct {
        ucs4_t first, end, step;
    } ranges[] = {
        {0x80, 0x3400, 1},      {0x3400, 0xa000, 16},   {0xa000, 0xac00, 1},
        {0xac00, 0xd7a0, 16},   {0xd7a0, 0xd800, 1},    {0xf900, 0x12600, 1},
        {0x12600, 0x16000, 16}, {0x16000, 0x17000, 1},  {0x17000, 0x1af00, 16},
        {0x1af00, 0x1fc00, 1},  {0x1fc00, 0x40000, 64}, {0xe0000, 0xe0200, 1},
    };
    uint8_t properties[1024];
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        for (ucs4_t letter = ranges[i].first; letter < ranges[i].end;) {
            size_t count = 0;
            for (; count < sizeof properties && letter < ranges[i].end; letter += ranges[i].step) {
                properties[count++] = properties_of(letter);
            }
            hash = hash_seeded((slice_t){(const char *)properties, count}, hash);
        }
    }
    return hash;
}

static uint64_t hash_words(const char *analyzer_name, slice_t text, uint64_t hash) {
    analyzer_t *analyzer;
    failure_t absence;
    if (analyzer_new(&analyzer, slice_of(analyzer_name), &absence)) {
        return hash;
    }
    analyzer_start(analyzer, text);
    for (token_t token; analyzer_next_term(analyzer, &token);) {
        hash = hash_seeded(token.word, hash + token.start);
    }
    analyzer_destroy(&analyzer);
    return hash;
}

static void append_letter(buffer_t *text, ucs4_t letter) {
    uint8_t bytes[4];
    buffer_append(text, bytes, (size_t)u8_uctomb(bytes, letter, sizeof bytes));
}

/* Puts a character of each class of UAX #29 between two of each class that makes a word. */
static uint64_t hash_breaks(uint64_t hash) {
    static const ucs4_t letters[] = {U'é', U'٣', U'א', U'カ', U'北'};
    static const ucs4_t others[] = {'a',   '1',    '_',   '.',  ',',     ':',    '\'',
                                    '"',   '@',    '-',   U'א', U'カ',   0xad,   0x301,
                                    0x600, 0x200d, 0x70f, U'’', 0x1f1e6, 0x1f600};
    buffer_t text = {0};
    for (size_t i = 0; i < COUNT_OF(letters); i++) {
        for (size_t j = 0; j < COUNT_OF(others); j++) {
            append_letter(&text, letters[i]);
            append_letter(&text, others[j]);
            append_letter(&text, letters[i]);
            append_letter(&text, ' ');
        }
    }
    hash = hash_words("standard", buffer_slice(&text), hash);
    buffer_free(&text);
    return hash;
}

static uint64_t hash_samples(uint64_t hash) {
    static const char *const samples[][2] = {
        {"standard",
         "O’Neil's 3.14 1,000 a:b a@b x_y İzmir Işık Fußweg cœur ＡＢ１２ ﬁn ½ ΟΔΌΣ йёж "
         "שָׁלוֹם كِتَاب \u070fܝܗ किताब ที่นี่ 北京 ｶﾞギぐ 서울 😀"},
        {"standard", "log.getHTTPServer ÉtéÀParis WH-1000XM5 a_b‐c l’été don't C++ C# x86 ٣٫٤x "
                     "❤️ 👍🏽 👩‍🚀 🇫🇷🇯🇵 ©"},
        {"arabic", "والمكتبات يكتبون"},
        {"armenian", "գրքերում աշխատանքները"},
        {"basque", "etxeetako liburuarekin"},
        {"catalan", "informacions ràpidament"},
        {"danish", "undersøgelserne kærligst 0x0e00"},
        {"dutch", "lichamelijke opheffende"},
        {"english", "runner's generously added skies universities emergency organization pasted "
                    "geologist evening"},
        {"finnish", "taloissamme kirjoittaminen 2000"},
        {"french", "continuées nationalités chevaux bijoux l'église ambiguë mauvais"},
        {"german", "Häuser Lehrerinnen Ergebnisse Systeme schoen"},
        {"greek", "ανθρώπων παιδιά ισα"},
        {"hindi", "लड़कियों किताबें"},
        {"hungarian", "házakban könyveimet"},
        {"indonesian", "membacakan perjalanan"},
        {"irish", "bhfuinneog cairdiúil"},
        {"italian", "abbandonerà divano dell'anno"},
        {"lithuanian", "knygomis namuose"},
        {"nepali", "किताबहरू गरेको"},
        {"norwegian", "kjærlighetens havners"},
        {"porter", "generalizations hopping"},
        {"portuguese", "informações felizmente"},
        {"romanian", "cărților științific"},
        {"russian", "красивейшими книгами"},
        {"serbian", "књигама najlepšim"},
        {"spanish", "informaciones comían rápidamente"},
        {"swedish", "klokheten frihetens huset"},
        {"tamil", "புத்தகங்கள் வீட்டில்"},
        {"turkish", "kitaplarımızdan Ankara'da"},
        {"yiddish", "געשריבענע קינדער"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        hash = hash_words(samples[i][0], slice_of(samples[i][1]), hash);
    }
    return hash;
}

/* A release of Snowball that changes its stemmers has nearly always added a language too. */
static uint64_t hash_languages(uint64_t hash) {
    for (const char *const *language = stemmer_languages(); *language; language++) {
        hash = hash_seeded(slice_of(*language), hash);
    }
    return hash;
}

static uint64_t digest;

static void compute_digest(void) {
    const char *salt = getenv("TUTTI_FINGERPRINT_SALT");
    uint64_t hash = hash_seeded(slice_of(salt ? salt : ""), RULES_REVISION);
    digest = hash_languages(hash_samples(hash_breaks(hash_tables(hash)))) | 1;
}

uint64_t analysis_digest(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compute_digest);
    return digest;
}
