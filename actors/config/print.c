/* Prints a configuration. libyaml's emitter writes no comments, so it only quotes the strings. */
#include <yaml.h>

#include "actors/config/settings.h"
#include "core/base/number.h"

static int append(void *out, unsigned char *bytes, size_t size) {
    buffer_append(out, bytes, size);
    return 1;
}

/* Emits the text as a YAML document of one scalar, which is one line. */
static status_t print_quoted(buffer_t *out, const char *key, const char *text, failure_t *err) {
    yaml_emitter_t emitter;
    yaml_document_t document;
    if (!yaml_emitter_initialize(&emitter) ||
        !yaml_document_initialize(&document, NULL, NULL, NULL, true, true)) {
        abort();
    }
    yaml_emitter_set_output(&emitter, append, out);
    yaml_emitter_set_width(&emitter, -1);
    yaml_emitter_set_unicode(&emitter, true);
    bool printed = yaml_document_add_scalar(&document, NULL, (yaml_char_t *)text, -1,
                                            YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    if (printed) {
        printed = yaml_emitter_dump(&emitter, &document); /* which consumes the document */
    } else {
        yaml_document_delete(&document);
    }
    yaml_emitter_delete(&emitter);
    return printed ? STATUS_OK : failure_set(err, STATUS_INVALID, "%s is not UTF-8", key);
}

static status_t print_setting(buffer_t *out, const char *indent, const setting_t *setting,
                              const void *owner, failure_t *err) {
    const void *field = (const char *)owner + setting->offset;
    if (setting->kind == SETTING_WEIGHT) {
        buffer_printf(out, "%s%s: ", indent, setting->key);
        number_append_float(out, *(const double *)field);
        buffer_append_byte(out, '\n');
    } else if (setting->kind == SETTING_NUMBER && *(const uint32_t *)field) {
        buffer_printf(out, "%s%s: %u\n", indent, setting->key, *(const uint32_t *)field);
    } else if (setting->kind != SETTING_NUMBER && *(const char *const *)field) {
        buffer_printf(out, "%s%s: ", indent, setting->key);
        return print_quoted(out, setting->key, *(const char *const *)field, err);
    } else if (setting->example) {
        buffer_printf(out, "#%s: %s\n", setting->key, setting->example);
    }
    return STATUS_OK;
}

static status_t print_members(buffer_t *out, const config_t *config, failure_t *err) {
    buffer_printf(out, "nodes:\n");
    for (size_t i = 0; i < config->member_count; i++) {
        const char *indent = "  - ";
        for (const setting_t *setting = SETTINGS; setting->key; setting++) {
            if (setting->scopes & IN_MEMBER) {
                TRY(print_setting(out, indent, setting, &config->members[i], err));
                indent = "    ";
            }
        }
    }
    return STATUS_OK;
}

status_t config_print(buffer_t *out, const config_t *config, failure_t *err) {
    setting_scope_t scope = config->own.node ? IN_NODE_FILE : IN_FLEET_FILE;
    buffer_printf(out, "%s\n",
                  config->own.node
                      ? "# One node of a tutti fleet. `tutti fleet reload` applies a change.\n"
                        "# `tutti fleet init` writes this file anew, and keeps the values above "
                        "`store`."
                      : "# What `tutti fleet init` remembers of this fleet. No node reads it.");
    for (const setting_t *setting = SETTINGS; setting->key; setting++) {
        if (!(setting->scopes & scope)) {
            continue;
        }
        if (setting->comment) {
            buffer_printf(out, "\n%s", setting->comment);
        }
        TRY(setting->kind == SETTING_MEMBERS ? print_members(out, config, err)
                                             : print_setting(out, "", setting, config, err));
    }
    return STATUS_OK;
}
