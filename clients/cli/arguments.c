/* getopt_long is not used, since it accepts abbreviations, which a new flag can break. */
#include "clients/cli/arguments.h"

#include <inttypes.h>

#include "core/base/buffer.h"
#include "core/base/number.h"
#include "core/base/spelling.h"

typedef struct {
    const char *dashed;
    const char *takes;
    const char *help;
} description_t;

/* A flag of one letter has one dash. */
#define FLAG_DESCRIPTION(code, name, takes, help) {&("--" name)[sizeof(name) == 2], takes, help},
static const description_t DESCRIPTIONS[] = {FLAGS(FLAG_DESCRIPTION)};

static status_t find_flag(slice_t typed, flags_t allowed, flag_id_t *flag, failure_t *err) {
    spelling_t spelling = {.typed = slice_is(typed, "-h") ? SLICE("--help") : typed};
    for (*flag = 0; *flag < FLAG_COUNT; (*flag)++) {
        if (allowed >> *flag & 1) {
            if (slice_is(spelling.typed, DESCRIPTIONS[*flag].dashed)) {
                return STATUS_OK;
            }
            spelling_consider(&spelling, slice_of(DESCRIPTIONS[*flag].dashed));
        }
    }
    const char *hint = spelling_hint(&spelling);
    return failure_set(err, STATUS_INVALID, "this command has no option %.*s%s", SLICE_ARGS(typed),
                       *hint ? hint : " (put -- before words that start with a dash)");
}

/* Takes "--name", "--name value", "--name=value" or "-k5" off the front of `*next`. */
static status_t take_flag(struct given_flag *out, char ***next, char **end, flags_t allowed,
                          failure_t *err) {
    const char *word = *(*next)++;
    bool glued = word[1] != '-' && word[2] >= '0' && word[2] <= '9';
    slice_t name = {word, glued ? 2 : strcspn(word, "=")};
    out->value = word[name.size] ? word + name.size + !glued : NULL;
    TRY(find_flag(name, allowed, &out->flag, err));
    const description_t *description = &DESCRIPTIONS[out->flag];
    if (!description->takes) {
        return out->value
                   ? failure_set(err, STATUS_INVALID, "%s takes no value", description->dashed)
                   : STATUS_OK;
    }
    if (!out->value && *next == end) {
        return failure_set(err, STATUS_INVALID, "%s needs a value: %s", description->dashed,
                           description->takes);
    }
    out->value = out->value ? out->value : *(*next)++;
    return STATUS_OK;
}

static status_t add_flag(arguments_t *out, char ***next, char **end, flags_t allowed,
                         arena_t *arena, failure_t *err) {
    struct given_flag given;
    TRY(take_flag(&given, next, end, allowed, err));
    if (arguments_has(out, given.flag) && given.value && !(REPEATABLE_FLAGS >> given.flag & 1)) {
        return failure_set(err, STATUS_INVALID, "%s is given twice",
                           DESCRIPTIONS[given.flag].dashed);
    }
    arena_push(arena, out->flags, out->flag_count, given);
    out->given |= (flags_t)1 << given.flag;
    return STATUS_OK;
}

status_t arguments_parse(arguments_t *out, int argc, char **argv, flags_t allowed, arena_t *arena,
                         failure_t *err) {
    *out = (arguments_t){0};
    bool flags_ended = false;
    bool failed = false;
    for (char **next = argv; next < argv + argc;) {
        const char *word = *next;
        failure_t later;
        if (flags_ended || word[0] != '-' || word[1] == '\0') {
            arena_push(arena, out->operands, out->operand_count, *next++);
        } else if (strcmp(word, "--") == 0) {
            flags_ended = true;
            next++;
        } else if (add_flag(out, &next, argv + argc, allowed, arena, failed ? &later : err)) {
            failed = true;
        }
    }
    return failed ? failure_code(err) : STATUS_OK;
}

const char *arguments_text(const arguments_t *arguments, flag_id_t flag) {
    for (size_t i = arguments->flag_count; i-- > 0;) {
        if (arguments->flags[i].flag == flag) {
            return arguments->flags[i].value;
        }
    }
    return NULL;
}

value_t arguments_list(const arguments_t *arguments, flag_id_t flag, arena_t *arena) {
    value_t list = value_array();
    for (size_t i = 0; i < arguments->flag_count; i++) {
        if (arguments->flags[i].flag == flag) {
            value_append(&list, value_text(slice_of(arguments->flags[i].value)), arena);
        }
    }
    return list;
}

void arguments_copy(const arguments_t *arguments, flag_id_t flag, value_t *object, const char *key,
                    arena_t *arena) {
    const char *text = arguments_text(arguments, flag);
    if (text) {
        value_add(object, key, value_text(slice_of(text)), arena);
    }
}

status_t arguments_wide_number(const arguments_t *arguments, flag_id_t flag, int64_t least,
                               int64_t most, uint64_t *number, failure_t *err) {
    const char *text = arguments_text(arguments, flag);
    if (!text) {
        return STATUS_OK;
    }
    int64_t parsed;
    bool whole = number_parse_int(slice_of(text), &parsed);
    if (!whole || parsed < least || parsed > most) {
        return failure_set(err, whole && parsed > most ? STATUS_LIMIT : STATUS_INVALID,
                           "%s is %s, and must be a whole number from %" PRId64 " to %" PRId64,
                           DESCRIPTIONS[flag].dashed, text, least, most);
    }
    *number = (uint64_t)parsed;
    return STATUS_OK;
}

status_t arguments_number(const arguments_t *arguments, flag_id_t flag, uint32_t least,
                          uint32_t most, uint32_t *number, failure_t *err) {
    uint64_t wide = *number;
    TRY(arguments_wide_number(arguments, flag, least, most, &wide, err));
    *number = (uint32_t)wide;
    return STATUS_OK;
}

slice_t arguments_words(const arguments_t *arguments, arena_t *arena) {
    buffer_t words = {0};
    for (size_t i = 0; i < arguments->operand_count; i++) {
        buffer_printf(&words, "%s%s", i ? " " : "", arguments->operands[i]);
    }
    slice_t copy = words.data ? arena_copy(arena, buffer_slice(&words)) : (slice_t){0};
    buffer_free(&words);
    return copy;
}

status_t arguments_version(const arguments_t *arguments, flag_id_t flag, value_t *version,
                           failure_t *err) {
    uint64_t number = 0;
    TRY(arguments_wide_number(arguments, flag, 0, INT64_MAX, &number, err));
    *version = arguments_has(arguments, flag) ? value_count(number) : *version;
    return STATUS_OK;
}

status_t arguments_exclude(const arguments_t *arguments, flag_id_t flag, flags_t others,
                           failure_t *err) {
    flags_t clashing = arguments_has(arguments, flag) ? arguments->given & others : 0;
    for (flag_id_t other = 0; other < FLAG_COUNT; other++) {
        if (clashing >> other & 1) {
            return failure_set(err, STATUS_INVALID, "%s does not go with %s",
                               DESCRIPTIONS[flag].dashed, DESCRIPTIONS[other].dashed);
        }
    }
    return STATUS_OK;
}

void flags_print(flags_t flags, FILE *out) {
    for (flag_id_t flag = 0; flag < FLAG_COUNT; flag++) {
        const description_t *description = &DESCRIPTIONS[flag];
        if (flags >> flag & 1) {
            int width = 22 - (int)strlen(description->dashed);
            fprintf(out, "  %s %-*s %s\n", description->dashed, width,
                    description->takes ? description->takes : "", description->help);
        }
    }
}
