#include "core/io/store/s3/aws_profile.h"

#include <ctype.h>
#include <pwd.h>
#include <unistd.h>

#include "core/base/buffer.h"
#include "core/base/environment.h"
#include "core/base/system.h"
#include "core/io/store/s3/aws_ini.h"

/* A variable that is not set stays as it is written. */
static const char *expand_variables(const char *path, arena_t *arena) {
    buffer_t expanded = {0};
    while (*path) {
        bool braced = path[0] == '$' && path[1] == '{';
        slice_t name = {path + 1 + braced, 0};
        while (*path == '$' &&
               (isalnum((uint8_t)name.data[name.size]) || name.data[name.size] == '_')) {
            name.size++;
        }
        const char *value = name.size && (!braced || name.data[name.size] == '}')
                                ? getenv(arena_copy(arena, name).data)
                                : NULL;
        buffer_append_slice(&expanded, value ? slice_of(value) : (slice_t){path, 1});
        path = value ? name.data + name.size + braced : path + 1;
    }
    const char *whole = arena_copy(arena, buffer_slice(&expanded)).data;
    buffer_free(&expanded);
    return whole;
}

/* The home of `user`, or of this process's user if that is empty. NULL if there is none. */
static const char *home_of(const char *user, arena_t *arena) {
    if (!*user && environment_text("HOME")) {
        return environment_text("HOME");
    }
    struct passwd entry;
    struct passwd *found = NULL;
    char texts[4096];
    if (*user) {
        getpwnam_r(user, &entry, texts, sizeof texts, &found);
    } else {
        getpwuid_r(getuid(), &entry, texts, sizeof texts, &found);
    }
    return found ? arena_copy(arena, slice_of(found->pw_dir)).data : NULL;
}

const char *aws_expand_path(const char *path, arena_t *arena) {
    path = expand_variables(path, arena);
    if (*path != '~') {
        return path;
    }
    slice_t user = {path + 1, strcspn(path + 1, "/")};
    const char *home = home_of(arena_copy(arena, user).data, arena);
    return home ? arena_printf(arena, "%s%s", home, user.data + user.size).data : path;
}

/* The config file's sections have a `kind`. An empty variable names no file. */
static status_t read_section(value_t *out, const char *kind, const char *name, arena_t *arena,
                             failure_t *err) {
    const char *path = getenv(kind ? "AWS_CONFIG_FILE" : "AWS_SHARED_CREDENTIALS_FILE");
    const char *fallback = kind ? "~/.aws/config" : "~/.aws/credentials";
    path = aws_expand_path(path ? path : fallback, arena);
    slice_t text;
    status_t status = path_read_all(path, &text, arena, err);
    if (status) {
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    }
    return aws_ini_section(out, text, kind, name, arena, err) ? failure_wrap(err, "%s", path)
                                                              : STATUS_OK;
}

status_t aws_profile_load(aws_profile_t *out, arena_t *arena, failure_t *err) {
    const char *variable =
        environment_text("AWS_DEFAULT_PROFILE") ? "AWS_DEFAULT_PROFILE" : "AWS_PROFILE";
    const char *name = environment_text(variable) ? environment_text(variable) : "default";
    *out = (aws_profile_t){.name = arena_copy(arena, slice_of(name)).data, .variable = variable};
    TRY(read_section(&out->credentials, NULL, name, arena, err));
    TRY(read_section(&out->config, "profile", name, arena, err));
    if (out->credentials.kind == VALUE_NULL && out->config.kind == VALUE_NULL &&
        strcmp(name, "default") != 0) {
        return failure_set(err, STATUS_INVALID,
                           "%s is %s, which neither the credentials nor the config file has",
                           variable, name);
    }
    const char *services = aws_setting(out, NULL, "services");
    return services ? read_section(&out->services, "services", services, arena, err) : STATUS_OK;
}

const char *aws_section_text(const value_t *section, const char *key) {
    slice_t text = value_get_text(section, key);
    return text.size ? text.data : NULL;
}

const char *aws_setting(const aws_profile_t *profile, const char *variable, const char *key) {
    if (variable && environment_text(variable)) {
        return environment_text(variable);
    }
    slice_t outer = {key, strcspn(key, ".")};
    const value_t *section =
        value_member(&profile->credentials, outer) ? &profile->credentials : &profile->config;
    return key[outer.size] ? aws_section_text(value_member(section, outer), key + outer.size + 1)
                           : aws_section_text(section, key);
}

status_t aws_flag(const aws_profile_t *profile, const char *variable, const char *key, bool *flag,
                  failure_t *err) {
    const char *text = aws_setting(profile, variable, key);
    if (!text) {
        return STATUS_OK;
    }
    *flag = slice_is_any_case(slice_of(text), "true");
    return *flag || slice_is_any_case(slice_of(text), "false")
               ? STATUS_OK
               : failure_set(err, STATUS_INVALID, "%s must be true or false",
                             variable && environment_text(variable) ? variable : key);
}
