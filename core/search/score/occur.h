#pragma once

/* What a node of a score tree is to its group. */
typedef enum { OCCUR_SHOULD, OCCUR_MUST, OCCUR_MUST_NOT, OCCUR_COUNT } occur_t;
