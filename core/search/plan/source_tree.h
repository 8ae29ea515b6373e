/* The score tree of a whole source, for its scan and for explanations: the words or a typed value
 * must match, and the boosts add to that. docs/scoring.md gives the order of the sums. */
#pragma once

#include "core/search/plan/source.h"
#include "core/search/score/tree.h"

/* The source is weighed. With no words, every row matches. The tree borrows the source and the
 * schema. A malformed source is `corrupt`. */
MUST_CHECK status_t source_tree_new(score_tree_t *out, const source_t *source,
                                    const schema_t *schema, arena_t *arena, failure_t *err);

/* The same for a blend: every row matches, and the boosts have this scale. */
MUST_CHECK status_t source_tree_of_all(score_tree_t *out, const source_t *source, bool with_words,
                                       double scale, const schema_t *schema, arena_t *arena,
                                       failure_t *err);

/* Sets `out` to a tree as in collect/explain.h, whose root is the row's score to the bit; or to
 * null if the row does not match. Damage is left for view_check. */
MUST_CHECK status_t source_explain(value_t *out, const source_t *source, const schema_t *schema,
                                   const view_t *view, uint32_t row, arena_t *arena,
                                   failure_t *err);
