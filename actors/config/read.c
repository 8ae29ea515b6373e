/* Reads a configuration from libyaml's events, and builds no tree: anything unexpected is refused
 * at the line where it starts. A key decides its value's type, so `name: no` is text. */
#include <yaml.h>

#include "actors/config/settings.h"
#include "core/base/limits.h"
#include "core/base/system.h"

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    uint32_t line; /* that an error names */
    config_t *config;
    uint32_t key_lines[MOST_SETTINGS]; /* of the top level; 0 for a key that is absent */
    arena_t *arena;
} yaml_reader_t;

static status_t next_event(yaml_reader_t *reader, failure_t *err) {
    const yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event)) {
        reader->line = (uint32_t)parser->problem_mark.line + 1;
        if (parser->error == YAML_READER_ERROR) { /* which has an offset in place of a mark */
            for (size_t i = 0; i < parser->problem_offset; i++) {
                reader->line += parser->input.string.start[i] == '\n';
            }
        }
        return failure_set(err, STATUS_INVALID, "this is not YAML: %s", parser->problem);
    }
    reader->line = (uint32_t)reader->event.start_mark.line + 1;
    return STATUS_OK;
}

static status_t expect(yaml_reader_t *reader, yaml_event_type_t type, const char *subject,
                       const char *shape, failure_t *err) {
    TRY(next_event(reader, err));
    return reader->event.type == type
               ? STATUS_OK
               : failure_set(err, STATUS_INVALID, "%s must be %s", subject, shape);
}

static slice_t scalar(const yaml_reader_t *reader) {
    return (slice_t){(const char *)reader->event.data.scalar.value,
                     reader->event.data.scalar.length};
}

/* The next key of a mapping. At its end, checks for missing keys and gives NULL. */
static status_t next_key(yaml_reader_t *reader, setting_scope_t scope, uint32_t first_line,
                         uint32_t *key_lines, const setting_t **out, failure_t *err) {
    *out = NULL;
    TRY(next_event(reader, err));
    if (reader->event.type == YAML_MAPPING_END_EVENT) {
        for (const setting_t *setting = SETTINGS; setting->key; setting++) {
            if (setting->scopes & scope && setting->required && !key_lines[setting - SETTINGS]) {
                reader->line = first_line;
                return failure_set(err, STATUS_INVALID, "the key \"%s\" is missing", setting->key);
            }
        }
        return STATUS_OK;
    }
    if (reader->event.type != YAML_SCALAR_EVENT) {
        return failure_set(err, STATUS_INVALID, "a key must be a word");
    }
    TRY(setting_find(out, scalar(reader), scope, err));
    uint32_t *line = &key_lines[*out - SETTINGS];
    if (*line) {
        return failure_set(err, STATUS_INVALID, "%s is given on line %u too", (*out)->key, *line);
    }
    *line = reader->line;
    return STATUS_OK;
}

static status_t read_value(yaml_reader_t *reader, const setting_t *setting, void *owner,
                           failure_t *err) {
    TRY(expect(reader, YAML_SCALAR_EVENT, setting->key, "a single value", err));
    return setting_parse(setting, owner, scalar(reader), reader->arena, err);
}

static status_t read_member(yaml_reader_t *reader, failure_t *err) {
    config_member_t member = CONFIG_NEW_MEMBER;
    member.line = reader->line;
    uint32_t key_lines[MOST_SETTINGS] = {0};
    for (;;) {
        const setting_t *setting;
        TRY(next_key(reader, IN_MEMBER, member.line, key_lines, &setting, err));
        if (!setting) {
            arena_push(reader->arena, reader->config->members, reader->config->member_count,
                       member);
            return STATUS_OK;
        }
        TRY(read_value(reader, setting, &member, err));
    }
}

static status_t read_members(yaml_reader_t *reader, failure_t *err) {
    TRY(expect(reader, YAML_SEQUENCE_START_EVENT, "nodes", "a list", err));
    for (;;) {
        TRY(next_event(reader, err));
        if (reader->event.type == YAML_SEQUENCE_END_EVENT) {
            return STATUS_OK;
        }
        if (reader->event.type != YAML_MAPPING_START_EVENT) {
            return failure_set(err, STATUS_INVALID, "each node must be keys and their values");
        }
        if (reader->config->member_count == LIMIT_NODES) {
            return failure_set(err, STATUS_LIMIT, "a fleet has at most %d nodes", LIMIT_NODES);
        }
        TRY(read_member(reader, err));
    }
}

static status_t read_document(yaml_reader_t *reader, setting_scope_t scope, failure_t *err) {
    static const yaml_event_type_t opening[] = {YAML_STREAM_START_EVENT, YAML_DOCUMENT_START_EVENT,
                                                YAML_MAPPING_START_EVENT};
    for (size_t i = 0; i < COUNT_OF(opening); i++) {
        TRY(expect(reader, opening[i], "the file", "keys and their values", err));
    }
    uint32_t first_line = reader->line;
    for (;;) {
        const setting_t *setting;
        TRY(next_key(reader, scope, first_line, reader->key_lines, &setting, err));
        if (!setting) {
            break;
        }
        TRY(setting->kind == SETTING_MEMBERS ? read_members(reader, err)
                                             : read_value(reader, setting, reader->config, err));
    }
    TRY(next_event(reader, err));
    return expect(reader, YAML_STREAM_END_EVENT, "the file", "one document", err);
}

static status_t finalize(yaml_reader_t *reader, failure_t *err) {
    config_place_t place;
    if (!config_finalize(reader->config, &place, err)) {
        return STATUS_OK;
    }
    for (const setting_t *setting = SETTINGS; setting->key; setting++) {
        if (strcmp(setting->key, place.key) == 0) {
            reader->line =
                place.member ? place.member->line : reader->key_lines[setting - SETTINGS];
        }
    }
    return failure_code(err);
}

static status_t read_file(config_t *out, const char *path, setting_scope_t scope, arena_t *arena,
                          failure_t *err) {
    slice_t text;
    TRY(path_read_all(path, &text, arena, err));
    *out = (config_t){0};
    yaml_reader_t reader = {.config = out, .arena = arena};
    if (!yaml_parser_initialize(&reader.parser)) {
        abort();
    }
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text.data, text.size);
    bool failed = read_document(&reader, scope, err) || finalize(&reader, err);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return failed ? failure_wrap(err, "%s, line %u", path, reader.line) : STATUS_OK;
}

status_t config_read_node(config_t *out, const char *path, arena_t *arena, failure_t *err) {
    return read_file(out, path, IN_NODE_FILE, arena, err);
}

status_t config_read_fleet(config_t *out, const char *path, arena_t *arena, failure_t *err) {
    return read_file(out, path, IN_FLEET_FILE, arena, err);
}
