/* The keys of a configuration, declared once for the reader, the printer and the command line. */
#pragma once

#include "actors/config/config.h"

/* The first two are held in a uint32_t and a double, and the rest in a C string. */
typedef enum {
    SETTING_NUMBER,
    SETTING_WEIGHT,
    SETTING_TEXT,
    SETTING_NAME,
    SETTING_HOST,
    SETTING_ROLE,
    SETTING_CURVE_KEY,
    SETTING_TLS_KEY,
    SETTING_TOKEN_HASH,
    SETTING_MEMBERS, /* a list, which the reader and the printer deal with themselves */
} setting_kind_t;

/* Where a key may appear. */
typedef enum {
    IN_NODE_FILE = 1,
    IN_FLEET_FILE = 2,
    IN_MEMBER = 4,
    IN_NODE_OPTION = 8,
} setting_scope_t;

/* `offset` is into a config_member_t for the keys of a member, and else into a config_t. */
typedef struct {
    const char *key;
    setting_kind_t kind;
    unsigned scopes;
    size_t offset;
    bool required;
    uint32_t most;       /* of a number, whose least is 1 */
    const char *comment; /* printed above the key, with its # marks and newlines */
    const char *example; /* shown, commented out, for a key that is not set */
} setting_t;

/* In the order of a file. The last has no key. */
extern const setting_t SETTINGS[];
enum { MOST_SETTINGS = 32 };

/* `invalid` if the scope has no such key. */
MUST_CHECK status_t setting_find(const setting_t **out, slice_t key, setting_scope_t scope,
                                 failure_t *err);
/* Checks a value, and puts it in `owner`. */
MUST_CHECK status_t setting_parse(const setting_t *setting, void *owner, slice_t text,
                                  arena_t *arena, failure_t *err);
