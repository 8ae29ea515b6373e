/* What analysis makes of a text. docs/schema.md gives the rules. */
#pragma once

#include "core/base/memory.h"
#include "core/base/slice.h"

typedef enum {
    TOKEN_WORD,   /* logging.getLogger, wi, fi, iphone15, 手, 机 */
    TOKEN_PIECE,  /* between a word's punctuation, and itself made of parts: getlogger */
    TOKEN_PART,   /* cannot be split further: logging, get, logger, iphone, 15 */
    TOKEN_JOINED, /* with its separators left out: logginggetlogger, wifi, 手机 */
} token_kind_t;

enum { TOKEN_MOST_SPAN = 8 };

typedef struct {
    slice_t word;    /* folded and stemmed, never empty; lent until the next call */
    slice_t written; /* the same, before stemming */
    uint32_t start;  /* its byte range in the original text */
    uint32_t end;
    token_kind_t kind;
    uint32_t position; /* it covers the text's words from this number on, */
    uint32_t span;     /* so many of them */
} token_t;

typedef LIST(token_t) tokens_t;
