/* A term becomes a group with a leaf for each field. Analyzers differ only in their stemmers, so
 * the nth word of a text is the same word to them all, and `standard` can count for them all. */
#include "core/search/keyword/tree.h"

#include "core/base/bits.h"
#include "core/base/limits.h"
#include "core/base/number.h"

/* An analyzer, and what it made of the latest text that it was given. */
typedef struct keyword_reader {
    slice_t name;
    analyzer_t *analyzer;
    size_t text_number;
    slice_t *words;
} reader_t;

/* A text, and its words before stemming. */
typedef struct {
    slice_t text;
    slice_t *folded; /* NULL if it has none */
    size_t count;
} reading_t;

void keyword_tree_release(keyword_tree_t *tree) {
    for (size_t i = 0; i < tree->readers.count; i++) {
        analyzer_destroy(&tree->readers.items[i].analyzer);
    }
    free(tree->readers.items);
    intern_free(&tree->prefixes);
    buffer_free(&tree->key);
}

uint32_t keyword_term_number(intern_t *table, term_t term, buffer_t *key) {
    key->size = 0;
    sized_append(key, term.field);
    buffer_append_slice(key, term.word);
    return intern_add(table, buffer_slice(key));
}

/* Choosing fields. */

status_t keyword_tree_target(keyword_tree_t *tree, keyword_target_t *out, slice_t name,
                             failure_t *err) {
    *out = (keyword_target_t){.boost = 1};
    TRY(schema_require(tree->query->schema, name, &out->field, err));
    if (out->field->type != FIELD_TEXT) {
        return failure_set(err, STATUS_INVALID,
                           "field \"%.*s\" is %s, and only text fields are searched for words; "
                           "use a filter",
                           SLICE_ARGS(name), field_type_name(out->field->type));
    }
    return STATUS_OK;
}

/* A field's name may itself hold a ^, so the whole text is tried first. */
static status_t parse_target(keyword_tree_t *tree, keyword_target_t *out, const value_t *given,
                             failure_t *err) {
    if (given->kind != VALUE_TEXT) {
        return failure_set(err, STATUS_INVALID, "\"fields\" holds %s, not a field's name",
                           value_kind_name(given->kind));
    }
    slice_t name = given->text;
    const char *caret = name.size ? memrchr(name.data, '^', name.size) : NULL;
    double boost = 1;
    if (caret && !schema_field(tree->query->schema, name)) {
        name.size = (size_t)(caret - name.data);
        if (!number_parse_float(slice_from(given->text, name.size + 1), &boost) || boost < 0 ||
            boost > LIMIT_BOOST) {
            return failure_set(err, boost > LIMIT_BOOST ? STATUS_LIMIT : STATUS_INVALID,
                               "the boost in \"%.*s\" must be a number from 0 to %d",
                               SLICE_ARGS(given->text), LIMIT_BOOST);
        }
    }
    TRY(keyword_tree_target(tree, out, name, err));
    out->boost = boost;
    return STATUS_OK;
}

static int compare_targets(const void *a, const void *b) {
    return slice_compare(((const keyword_target_t *)a)->field->name,
                         ((const keyword_target_t *)b)->field->name);
}

status_t keyword_tree_targets(keyword_tree_t *tree, keyword_targets_t *out, const value_t *fields,
                              failure_t *err) {
    const schema_t *schema = tree->query->schema;
    *out = (keyword_targets_t){0};
    if (fields->kind == VALUE_NULL) {
        for (size_t i = 0; i < schema->field_count; i++) {
            if (schema->fields[i].type == FIELD_TEXT) {
                arena_push(tree->arena, out->items, out->count,
                           (keyword_target_t){&schema->fields[i], 1});
            }
        }
        return STATUS_OK;
    }
    if (fields->kind != VALUE_ARRAY || fields->count == 0) {
        return failure_set(err, STATUS_INVALID, "\"fields\" must list at least one text field");
    }
    out->count = fields->count;
    out->items = arena_array(tree->arena, keyword_target_t, fields->count);
    for (size_t i = 0; i < fields->count; i++) {
        TRY(parse_target(tree, &out->items[i], &fields->items[i], err));
    }
    sort_array(out->items, out->count, sizeof *out->items, compare_targets);
    for (size_t i = 1; i < out->count; i++) {
        if (out->items[i].field == out->items[i - 1].field) {
            return failure_set(err, STATUS_INVALID, "\"fields\" names \"%.*s\" twice",
                               SLICE_ARGS(out->items[i].field->name));
        }
    }
    return STATUS_OK;
}

/* Analysing. */

/* The reader is lent until the next call. */
static status_t find_reader(keyword_tree_t *tree, reader_t **out, slice_t name, failure_t *err) {
    size_t at = 0;
    while (at < tree->readers.count && !slice_equal(tree->readers.items[at].name, name)) {
        at++;
    }
    if (at == tree->readers.count) {
        reader_t reader = {.name = name};
        TRY(analyzer_new(&reader.analyzer, name, err));
        list_push(&tree->readers, reader);
    }
    *out = &tree->readers.items[at];
    return STATUS_OK;
}

/* Returns how many words the text has, and keeps as many as a query may. */
static size_t analyse(keyword_tree_t *tree, reader_t *reader, slice_t text) {
    size_t kept = 0;
    size_t found = 0;
    reader->text_number = tree->texts_read;
    reader->words = NULL;
    analyzer_start(reader->analyzer, text);
    for (token_t token; analyzer_next(reader->analyzer, &token);) {
        if (++found <= LIMIT_CLAUSES) {
            arena_push(tree->arena, reader->words, kept, arena_copy(tree->arena, token.word));
        }
    }
    return found;
}

static status_t read_text(keyword_tree_t *tree, reading_t *out, slice_t text, size_t field_count,
                          failure_t *err) {
    reader_t *reader;
    TRY(find_reader(tree, &reader, SLICE("standard"), err));
    tree->texts_read++;
    size_t count = analyse(tree, reader, text);
    *out = (reading_t){text, reader->words, count};
    tree->words += count * MAXIMUM(field_count, 1);
    if (tree->words > LIMIT_CLAUSES) {
        return failure_set(err, STATUS_LIMIT,
                           "the words, counted once in each field, reach %zu, and the limit is %d",
                           tree->words, LIMIT_CLAUSES);
    }
    return STATUS_OK;
}

/* Gives `group` a leaf for each target, which holds all the words of the latest reading. */
static status_t add_leaves(keyword_tree_t *tree, keyword_node_t *group, const reading_t *reading,
                           keyword_targets_t targets, failure_t *err) {
    group->children = arena_array(tree->arena, keyword_node_t, targets.count);
    group->child_count = targets.count;
    for (size_t i = 0; i < targets.count; i++) {
        const field_t *field = targets.items[i].field;
        reader_t *reader;
        TRY(find_reader(tree, &reader, field->analyzer, err));
        if (reader->text_number != tree->texts_read) {
            size_t count = analyse(tree, reader, reading->text);
            assert(count == reading->count);
        }
        group->children[i] = (keyword_node_t){.field = field,
                                              .words = reader->words,
                                              .word_count = reading->count,
                                              .boost = targets.items[i].boost};
    }
    return STATUS_OK;
}

/* Plain text. */

/* `whole` is the text in each field. */
static keyword_node_t word_of(keyword_tree_t *tree, const keyword_node_t *whole, size_t position,
                              uint32_t repeats) {
    keyword_node_t word = *whole;
    word.children = arena_array(tree->arena, keyword_node_t, whole->child_count);
    for (size_t i = 0; i < whole->child_count; i++) {
        keyword_node_t *leaf = &word.children[i];
        *leaf = whole->children[i];
        leaf->words += position;
        leaf->word_count = 1;
        leaf->boost *= repeats;
    }
    return word;
}

/* Two words are one if every field makes the same of them. A word that comes again raises the
 * boost of its leaves, so that its postings are read once. */
status_t keyword_tree_text(keyword_tree_t *tree, keyword_node_t *group, slice_t text,
                           keyword_targets_t targets, occur_t occur, failure_t *err) {
    reading_t reading;
    keyword_node_t whole = {.occur = occur};
    TRY(read_text(tree, &reading, text, targets.count, err));
    TRY(add_leaves(tree, &whole, &reading, targets, err));
    struct distinct {
        size_t position;
        uint32_t repeats;
    } *distinct = arena_array(tree->arena, struct distinct, reading.count);
    intern_t seen = {0};
    for (size_t position = 0; position < reading.count && targets.count; position++) {
        tree->key.size = 0;
        for (size_t i = 0; i < targets.count; i++) {
            sized_append(&tree->key, whole.children[i].words[position]);
        }
        struct distinct *word = &distinct[intern_add(&seen, buffer_slice(&tree->key))];
        *word = (struct distinct){position, word->repeats + 1};
    }
    for (uint32_t i = 0; i < intern_count(&seen); i++) {
        arena_push(tree->arena, group->children, group->child_count,
                   word_of(tree, &whole, distinct[i].position, distinct[i].repeats));
    }
    intern_free(&seen);
    return STATUS_OK;
}

/* The terms of a query. */

static uint32_t add_prefix(keyword_tree_t *tree, term_t prefix) {
    keyword_query_t *query = tree->query;
    uint32_t number = keyword_term_number(&tree->prefixes, prefix, &tree->key);
    if (number == query->prefix_count) {
        arena_push(tree->arena, query->prefixes, query->prefix_count, prefix);
    }
    return number + 1;
}

status_t keyword_tree_term(keyword_tree_t *tree, keyword_node_t *out, const keyword_term_t *term,
                           keyword_targets_t targets, failure_t *err) {
    reading_t reading;
    TRY(read_text(tree, &reading, term->text, targets.count, err));
    *out = (keyword_node_t){0};
    if (!reading.folded) {
        out->blank = true;
        return term->form == TERM_PREFIX
                   ? failure_set(err, STATUS_INVALID, "a prefix needs a letter or digit before *")
                   : STATUS_OK;
    }
    TRY(add_leaves(tree, out, &reading, targets, err));
    for (keyword_node_t *leaf = out->children; leaf < out->children + out->child_count; leaf++) {
        if (term->form == TERM_QUOTED && reading.count > 1 && !leaf->field->positions) {
            return failure_set(err, STATUS_INVALID,
                               "a phrase needs positions, and field \"%.*s\" keeps none; name "
                               "other fields, or drop the quotes",
                               SLICE_ARGS(leaf->field->name));
        }
        leaf->slop = term->slop;
        if (term->form == TERM_PREFIX) {
            term_t prefix = {leaf->field->name, reading.folded[reading.count - 1]};
            leaf->prefix = add_prefix(tree, prefix);
        }
    }
    return STATUS_OK;
}
