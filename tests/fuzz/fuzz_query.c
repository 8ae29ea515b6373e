/* The query syntax. A query that parses must make a plan that scanners accept, score as its slow
 * twin does, and be explained to the bit. The first byte chooses `match`. */
#include <math.h>

#include "tests/fixture/keywords.h"
#include "tests/fuzz/specimen.h"

static const char *const SEEDS[] = {
    "0+red -whale body:\"red fox\"~2 w1* title:t1",
    "1(red OR whale) AND NOT (w3 w4^2.5)",
    "2body:(fox -\"w1 red\")^3 title:t* e\\-mail 新しい CAFÉS",
};

void fuzz_prepare(void) {
    for (size_t i = 0; i < COUNT_OF(SEEDS); i++) {
        fuzz_seed(slice_of(SEEDS[i]));
    }
    fuzz_words("+ - ( ) \" \\ * ~ ~100 ^ ^0 ^1000000 : AND OR NOT && || body: title: year: red fox "
               "whale w1 t2");
}

static void expect_explained(const keyword_plan_t *plan, uint32_t row, float score,
                             arena_t *arena) {
    value_t tree = keyword_explain(plan, &specimen()->view, row, arena);
    const value_t *root = value_get(&tree, "value");
    expect(root ? value_number(root) == score : isnan(score), "row %u scores %a, unexplained", row,
           score);
}

void fuzz_run(slice_t input, arena_t *arena) {
    if (input.size == 0) {
        return;
    }
    keyword_request_t request = {.query = slice_from(input, 1),
                                 .match = (uint8_t)input.data[0] % (MATCH_OPTIONAL + 1)};
    source_t source = {.kind = SOURCE_KEYWORDS};
    failure_t err;
    if (fuzz_refused(specimen_plan(&source.keywords, &request, &specimen()->view, arena, &err),
                     &err)) {
        return;
    }
    scores_t found = specimen_scan_both_ways(source, arena);
    for (uint32_t row = 0; row < 3; row++) {
        expect_explained(&source.keywords, row, found.scores[row], arena);
    }
}
