/* A term becomes a group with a leaf for each field. Analyzers differ only in their stemmers, so
 * they all split a text at the same places, and `standard` can count its words for all of them. */
#include "core/search/keyword/tree.h"

#include "core/base/bits.h"
#include "core/base/limits.h"
#include "core/base/number.h"

/* An analyzer, and what it made of the latest text that it was given. */
typedef struct analyzer_slot {
    slice_t name;
    analyzer_t *analyzer;
    size_t text_number;
    slice_t *words;
} analyzer_slot_t;

/* A text, and its words before stemming. */
typedef struct {
    slice_t text;
    slice_t *folded; /* NULL if it has none */
    size_t count;
} split_text_t;

void keyword_tree_release(keyword_tree_t *tree) {
    for (size_t i = 0; i < tree->analyzers.count; i++) {
        analyzer_destroy(&tree->analyzers.items[i].analyzer);
    }
    free(tree->analyzers.items);
    buffer_free(&tree->key);
}

uint32_t keyword_term_number(intern_t *table, term_t term, buffer_t *key) {
    key->size = 0;
    buffer_append_byte(key, term.prefix);
    sized_append(key, term.field);
    buffer_append_slice(key, term.word);
    return intern_add(table, buffer_slice(key));
}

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
            if (schema->fields[i].type == FIELD_TEXT && !schema->fields[i].vacant) {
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

/* Finds or makes the analyzer of this name. `*out` is valid until the next call. */
static status_t find_analyzer(keyword_tree_t *tree, analyzer_slot_t **out, slice_t name,
                              failure_t *err) {
    size_t at = 0;
    while (at < tree->analyzers.count && !slice_equal(tree->analyzers.items[at].name, name)) {
        at++;
    }
    if (at == tree->analyzers.count) {
        analyzer_slot_t slot = {.name = name};
        TRY(analyzer_new(&slot.analyzer, name, err));
        list_push(&tree->analyzers, slot);
    }
    *out = &tree->analyzers.items[at];
    return STATUS_OK;
}

/* Returns how many words the text has, and keeps as many as a query may. */
static size_t analyse(keyword_tree_t *tree, analyzer_slot_t *slot, slice_t text) {
    size_t kept = 0;
    size_t found = 0;
    slot->text_number = tree->texts_read;
    slot->words = NULL;
    analyzer_start(slot->analyzer, text);
    for (token_t token; analyzer_next(slot->analyzer, &token);) {
        if (++found <= LIMIT_CLAUSES) {
            arena_push(tree->arena, slot->words, kept, arena_copy(tree->arena, token.word));
        }
    }
    return found;
}

static status_t split_text(keyword_tree_t *tree, split_text_t *out, slice_t text, failure_t *err) {
    analyzer_slot_t *slot;
    TRY(find_analyzer(tree, &slot, SLICE("standard"), err));
    tree->texts_read++;
    size_t count = analyse(tree, slot, text);
    *out = (split_text_t){text, slot->words, count};
    return STATUS_OK;
}

static status_t read_text(keyword_tree_t *tree, split_text_t *out, slice_t text, size_t field_count,
                          failure_t *err) {
    TRY(split_text(tree, out, text, err));
    tree->words += out->count * MAXIMUM(field_count, 1);
    if (tree->words > LIMIT_CLAUSES) {
        return failure_set(err, STATUS_LIMIT,
                           "the words, counted once in each field, reach %zu, and the limit is %d",
                           tree->words, LIMIT_CLAUSES);
    }
    return STATUS_OK;
}

/* Gives `group` a leaf for each target, with all the words of the text last given to split_text. */
static status_t add_leaves(keyword_tree_t *tree, keyword_node_t *group, const split_text_t *split,
                           keyword_targets_t targets, failure_t *err) {
    group->children = arena_array(tree->arena, keyword_node_t, targets.count);
    group->child_count = targets.count;
    for (size_t i = 0; i < targets.count; i++) {
        const field_t *field = targets.items[i].field;
        analyzer_slot_t *slot;
        TRY(find_analyzer(tree, &slot, field->analyzer, err));
        if (slot->text_number != tree->texts_read) {
            size_t count = analyse(tree, slot, split->text);
            assert(count == split->count);
        }
        group->children[i] = (keyword_node_t){.field = field,
                                              .words = slot->words,
                                              .word_count = split->count,
                                              .boost = targets.items[i].boost};
    }
    return STATUS_OK;
}

status_t keyword_tree_phrase(keyword_tree_t *tree, keyword_node_t *out, size_t *words, slice_t text,
                             keyword_targets_t targets, size_t most_words, failure_t *err) {
    split_text_t split;
    TRY(split_text(tree, &split, text, err));
    *words = split.count;
    *out = (keyword_node_t){.blank = !split.count || split.count > most_words, .shares_idf = true};
    return out->blank ? STATUS_OK : add_leaves(tree, out, &split, targets, err);
}

status_t keyword_tree_stem(keyword_tree_t *tree, slice_t *out, const field_t *field,
                           slice_t written, failure_t *err) {
    analyzer_slot_t *slot;
    TRY(find_analyzer(tree, &slot, field->analyzer, err));
    *out = analyzer_stem(slot->analyzer, written);
    return STATUS_OK;
}

static status_t add_stems(keyword_tree_t *tree, keyword_token_t *read, keyword_targets_t targets,
                          failure_t *err) {
    slice_t *stems = arena_array(tree->arena, slice_t, targets.count);
    read->node.children = arena_array(tree->arena, keyword_node_t, targets.count);
    read->node.child_count = targets.count;
    read->node.shares_idf = tree->ranking != RANKING_BM25;
    for (size_t i = 0; i < targets.count; i++) {
        const keyword_target_t *target = &targets.items[i];
        TRY(keyword_tree_stem(tree, &stems[i], target->field, read->token.written, err));
        stems[i] = arena_copy(tree->arena, stems[i]);
        read->node.children[i] = (keyword_node_t){
            .field = target->field, .words = &stems[i], .word_count = 1, .boost = target->boost};
    }
    return STATUS_OK;
}

status_t keyword_tree_tokens(keyword_tree_t *tree, keyword_token_t **out, size_t *count,
                             slice_t text, keyword_targets_t targets, size_t *room,
                             failure_t *err) {
    split_text_t split;
    analyzer_slot_t *slot;
    TRY(read_text(tree, &split, text, targets.count, err));
    TRY(find_analyzer(tree, &slot, SLICE("standard"), err));
    size_t fields = MAXIMUM(targets.count, 1U);
    size_t needed = split.count * fields;
    bool keeps_forms = tree->ranking != RANKING_BM25;
    keyword_token_t *tokens = NULL;
    size_t found = 0;
    analyzer_start(slot->analyzer, text);
    for (token_t token; analyzer_next_written(slot->analyzer, &token);) {
        needed += token.kind == TOKEN_WORD ? 0 : token.span * fields;
        keeps_forms &= needed <= *room;
        if (token.kind == TOKEN_WORD || keeps_forms) {
            token.written = arena_copy(tree->arena, token.written);
            arena_push(tree->arena, tokens, found, (keyword_token_t){.token = token});
        }
    }
    *room -= keeps_forms ? needed : split.count * fields;
    *out = tokens;
    *count = 0;
    for (size_t i = 0; i < found; i++) {
        if (tokens[i].token.kind == TOKEN_WORD || keeps_forms) {
            tokens[*count] = tokens[i];
            TRY(add_stems(tree, &tokens[(*count)++], targets, err));
        }
    }
    return STATUS_OK;
}

slice_t keyword_written_term(const field_t *field, slice_t written, arena_t *arena) {
    return analyzer_stems(field->analyzer)
               ? arena_printf(arena, "%c%.*s", TERM_WRITTEN, (int)written.size, written.data)
               : written;
}

/* Makes a leaf's last word a prefix of written forms. In a field that stems, the leaf as it was is
 * an alternative, so that running* finds "runs" as running does. */
static keyword_node_t with_prefix(keyword_tree_t *tree, keyword_node_t leaf,
                                  const split_text_t *split) {
    size_t last = split->count - 1;
    slice_t *words = arena_array(tree->arena, slice_t, split->count);
    memcpy(words, leaf.words, last * sizeof *words);
    words[last] = keyword_written_term(leaf.field, split->folded[last], tree->arena);
    keyword_node_t prefix = leaf;
    prefix.words = words;
    prefix.prefix = true;
    if (!analyzer_stems(leaf.field->analyzer)) {
        return prefix;
    }
    keyword_node_t group = {.takes_best = true};
    arena_push(tree->arena, group.children, group.child_count, prefix);
    arena_push(tree->arena, group.children, group.child_count, leaf);
    return group;
}

/* The leaf decides what matches, and each word that a document has just as it was written adds. */
static keyword_node_t with_written_forms(keyword_tree_t *tree, keyword_node_t leaf,
                                         const split_text_t *split) {
    keyword_node_t group = {0};
    leaf.occur = OCCUR_MUST;
    arena_push(tree->arena, group.children, group.child_count, leaf);
    slice_t *words = arena_array(tree->arena, slice_t, split->count);
    for (size_t i = 0; i < split->count; i++) {
        words[i] = keyword_written_term(leaf.field, split->folded[i], tree->arena);
        arena_push(tree->arena, group.children, group.child_count,
                   (keyword_node_t){.field = leaf.field,
                                    .words = &words[i],
                                    .word_count = 1,
                                    .unmarked = true,
                                    .boost = leaf.boost});
    }
    return group;
}

status_t keyword_tree_term(keyword_tree_t *tree, keyword_node_t *out, const keyword_term_t *term,
                           keyword_targets_t targets, failure_t *err) {
    split_text_t split;
    TRY(read_text(tree, &split, term->text, targets.count, err));
    *out = (keyword_node_t){0};
    if (!split.folded) {
        out->blank = true;
        return term->form == TERM_PREFIX
                   ? failure_set(err, STATUS_INVALID, "a prefix needs a letter or digit before *")
                   : STATUS_OK;
    }
    TRY(add_leaves(tree, out, &split, targets, err));
    for (keyword_node_t *leaf = out->children; leaf < out->children + out->child_count; leaf++) {
        if (term->form == TERM_QUOTED && split.count > 1 && !leaf->field->positions) {
            return failure_set(err, STATUS_INVALID,
                               "a phrase needs positions, and field \"%.*s\" keeps none; name "
                               "other fields, or drop the quotes",
                               SLICE_ARGS(leaf->field->name));
        }
        leaf->slop = term->slop;
        if (term->form == TERM_PREFIX) {
            *leaf = with_prefix(tree, *leaf, &split);
        } else if (term->form == TERM_QUOTED && tree->ranking != RANKING_BM25 &&
                   analyzer_stems(leaf->field->analyzer)) {
            *leaf = with_written_forms(tree, *leaf, &split);
        }
    }
    return STATUS_OK;
}
