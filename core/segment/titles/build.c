/* Fills a draft from documents. */
#include <unistr.h>

#include "core/base/bits.h"
#include "core/base/cancel.h"
#include "core/base/portable_math.h"
#include "core/segment/titles/draft.h"
#include "core/text/analyzer.h"

typedef struct {
    titles_draft_t draft;
    analyzer_t *analyzer;
    buffer_t key;
    uint32_t row;
} titles_builder_t;

static void add_occurrence(occurrences_t *keyed, slice_t key, uint32_t row) {
    list_push(&keyed->list, (struct occurrence){intern_add(&keyed->keys, key), row});
}

static void spell_literal(buffer_t *out, slice_t text, bool is_word) {
    if (text.size) {
        varint_append(out,
                      text.size << SPELL_SIZE_SHIFT | (is_word ? SPELL_FLAG : 0) | SPELL_LITERAL);
        buffer_append_slice(out, text);
    }
}

static bool is_spelled(slice_t written, slice_t word, unsigned mode) {
    bool same = written.size == word.size;
    for (size_t i = 0; same && i < word.size; i++) {
        same = written.data[i] == spell_letter(word.data[i], i, mode);
    }
    return same;
}

static void spell_word(buffer_t *out, slice_t gap, slice_t written, slice_t word) {
    unsigned mode = SPELL_AS_IT_IS;
    while (mode < SPELL_LITERAL && !is_spelled(written, word, mode)) {
        mode++;
    }
    if (mode == SPELL_LITERAL) {
        spell_literal(out, (slice_t){gap.data, gap.size + written.size}, true);
    } else if (slice_is(gap, " ")) {
        varint_append(out, mode | SPELL_FLAG);
    } else {
        spell_literal(out, gap, false);
        varint_append(out, mode);
    }
}

static void add_title(titles_builder_t *builder, slice_t text) {
    buffer_t *spellings = &builder->draft.spellings;
    size_t spelled = 0;
    analyzer_start_without_signs(builder->analyzer, text);
    for (token_t token; analyzer_next(builder->analyzer, &token); spelled = token.end) {
        add_occurrence(&builder->draft.words, token.word, builder->row);
        spell_word(spellings, (slice_t){text.data + spelled, token.start - spelled},
                   (slice_t){text.data + token.start, token.end - token.start}, token.word);
    }
    spell_literal(spellings, slice_from(text, spelled), false);
}

static void add_aliases(titles_builder_t *builder, const field_values_t *values, uint8_t kind) {
    buffer_t *key = &builder->key;
    for (size_t i = 0; values && i < values->count; i++) {
        key->size = 0;
        buffer_append_byte(key, kind);
        analyzer_start_without_signs(builder->analyzer, values->texts[i]);
        for (token_t token; analyzer_next(builder->analyzer, &token);) {
            buffer_append_slice(key, token.word);
            buffer_append_byte(key, ' ');
        }
        add_occurrence(&builder->draft.aliases, buffer_slice(key), builder->row);
    }
}

static float log_popularity_of(const field_values_t *values) {
    double popularity = 0;
    for (size_t i = 0; values && i < values->count; i++) {
        popularity = MAXIMUM(document_number(values, i), popularity);
    }
    return (float)portable_log1p(popularity) + 0.0F;
}

static title_signals_t add_document(titles_builder_t *builder, const document_t *document,
                                    const slice_t *roles) {
    const field_values_t *titles = document_field(document, roles[SUGGEST_TITLE]);
    if (!titles || !slice_trim(titles->texts[0]).size) {
        return (title_signals_t){0};
    }
    slice_t text = titles->texts[0];
    add_title(builder, text);
    add_aliases(builder, document_field(document, roles[SUGGEST_SYNONYMS]), ALIAS_SYNONYM);
    add_aliases(builder, document_field(document, roles[SUGGEST_ABBREVIATIONS]),
                ALIAS_ABBREVIATION);
    return (title_signals_t){log_popularity_of(document_field(document, roles[SUGGEST_POPULARITY])),
                             (uint32_t)u8_mbsnlen((const uint8_t *)text.data, text.size)};
}

status_t titles_write(file_writer_t *writer, const document_t *documents, uint32_t count,
                      const schema_t *schema, failure_t *err) {
    if (!schema->suggest[SUGGEST_TITLE].size) {
        return STATUS_OK;
    }
    titles_builder_t builder = {0};
    TRY(analyzer_new(&builder.analyzer, SLICE("standard"), err));
    for (; builder.row < count && !cancel_requested(); builder.row++) {
        titles_draft_end_row(&builder.draft,
                             add_document(&builder, &documents[builder.row], schema->suggest));
    }
    analyzer_destroy(&builder.analyzer);
    buffer_free(&builder.key);
    titles_draft_finish(&builder.draft, writer);
    return STATUS_OK;
}
