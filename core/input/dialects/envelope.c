#include "core/input/dialects/envelope.h"

#include "core/input/dialects/shapes.h"

enum { LONGEST_WORD = 32 };

static const char CURSORS[] =
    "nextcursor nextpagetoken nexttoken nextpage nextpageurl nexturl nextlink nextoffset hasmore "
    "hasnext hasnextpage perpage pagination paging pageinfo responsemetadata continuationtoken "
    "lastevaluatedkey incompleteresults startat scrollid numfound responseheader odatacontext "
    "odatanextlink odatacount nbhits nbpages hitsperpage estimatedtotalhits processingtimems";

/* These count only where they are numbers: a "page" may also be an address. */
static const char NUMBERS[] =
    "total count limit pages start size found outof took pagesize "
    "lastpage maxresults resultcount totalcount totalpages totalresults totalitems "
    "totalrows totalsize totalrecords totalelements totalhits";

static const char POSITIONS[] = "offset skip page pagenumber currentpage";

static const char LINKS[] = "next previous prev cursor offset marker bookmark continuation after "
                            "before links meta facets aggregations";

static const char GENERAL[] =
    "status statuscode code success ok error errors warnings message msg object kind etag version "
    "apiversion jsonrpc timestamp generated generatedat exportedat requestid query params info "
    "metadata extensions done schema context copyright";

static slice_t plain_word(slice_t key, char room[static LONGEST_WORD]) {
    size_t size = 0;
    for (size_t i = 0; i < key.size && size < LONGEST_WORD; i++) {
        if (!key.data[i] || !strchr("_-.@$", key.data[i])) {
            room[size++] = ascii_lower(key.data[i]);
        }
    }
    return (slice_t){room, size};
}

envelope_t envelope_of(const member_t *member) {
    char room[LONGEST_WORD];
    slice_t word = plain_word(member->key, room);
    const value_t *value = &member->value;
    bool is_number = value->kind == VALUE_INT || value->kind == VALUE_NULL ||
                     (value->kind == VALUE_TEXT && name_is_number(value->text));
    if (name_is_among(word, CURSORS)) {
        return ENVELOPE_CURSOR;
    }
    if (is_number && name_is_among(word, POSITIONS)) {
        return ENVELOPE_POSITION;
    }
    if ((is_number && name_is_among(word, NUMBERS)) || name_is_among(word, LINKS)) {
        return ENVELOPE_COUNT;
    }
    return name_is_among(word, GENERAL) ? ENVELOPE_GENERAL : ENVELOPE_NONE;
}

bool envelope_holds_rows(slice_t key) {
    char room[LONGEST_WORD];
    return name_is_among(plain_word(key, room),
                         "data results result items records rows hits docs documents entries value "
                         "values objects content edges nodes");
}
