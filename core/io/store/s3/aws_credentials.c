/* Each source leaves the key's `id` NULL if it is not set up. */
#include "core/io/store/s3/aws_credentials.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/cancel.h"
#include "core/base/date.h"
#include "core/base/environment.h"
#include "core/base/json.h"
#include "core/base/system.h"
#include "core/io/store/bucket/xml.h"
#include "core/io/store/s3/aws_endpoint.h"
#include "core/io/store/s3/aws_ini.h"

#define CONTAINER_AGENT "http://169.254.170.2"
#define INSTANCE_METADATA "http://169.254.169.254"
#define INSTANCE_METADATA_IPV6 "http://[fd00:ec2::254]"

typedef struct {
    const aws_profile_t *profile;
    http_t *http;
    arena_t *arena;
    aws_key_t key;
} key_search_t;

static status_t accept_key(key_search_t *search, const char *id, const char *secret,
                           const char *token, const char *expiry, failure_t *err) {
    date_t date = {0};
    if (!id || !*id || !secret || !*secret) {
        return failure_set(err, STATUS_INVALID, "the access key's %s is missing",
                           id && *id ? "secret" : "id");
    }
    if (expiry && !date_parse(slice_of(expiry), &date)) {
        return failure_set(err, STATUS_INVALID, "the Expiration is no date");
    }
    int64_t expires_us = MAXIMUM(0, MINIMUM(date.time_us, INT64_MAX / MICROSECOND_NS));
    search->key =
        (aws_key_t){id, secret, token && *token ? token : NULL, expires_us * MICROSECOND_NS};
    return STATUS_OK;
}

static const char *member_text(const value_t *object, const char *key, arena_t *arena) {
    slice_t text = value_get_text(object, key);
    return text.size ? arena_copy(arena, text).data : NULL;
}

/* The parser's message is dropped, since it may quote a secret. */
static status_t parse_object(value_t *object, slice_t text, arena_t *arena, failure_t *err) {
    return json_parse(object, text, arena, err) || object->kind != VALUE_OBJECT
               ? failure_set(err, STATUS_INVALID, "the answer is no JSON object")
               : STATUS_OK;
}

static status_t accept_object(key_search_t *search, const value_t *object, const char *token_key,
                              failure_t *err) {
    arena_t *arena = search->arena;
    return accept_key(search, member_text(object, "AccessKeyId", arena),
                      member_text(object, "SecretAccessKey", arena),
                      member_text(object, token_key, arena),
                      member_text(object, "Expiration", arena), err);
}

static status_t fetch(key_search_t *search, const http_request_t *request, slice_t *body,
                      failure_t *err) {
    http_response_t response;
    TRY(http_send(search->http, request, &response, search->arena, err));
    *body = response.body;
    return http_succeeded(&response)
               ? STATUS_OK
               : http_status_failure(err, &response, xml_error(response.body, search->arena));
}

static status_t fetch_key(key_search_t *search, const http_request_t *request, failure_t *err) {
    slice_t body;
    value_t object;
    TRY(fetch(search, request, &body, err));
    TRY(parse_object(&object, body, search->arena, err));
    return accept_object(search, &object, "Token", err);
}

static status_t read_trimmed(const char *path, slice_t *text, arena_t *arena, failure_t *err) {
    TRY(path_read_all(path, text, arena, err));
    *text = arena_copy(arena, slice_trim(*text));
    return STATUS_OK;
}

static status_t from_environment(key_search_t *search, failure_t *err) {
    const char *id = environment_text("AWS_ACCESS_KEY_ID");
    const char *secret = environment_text("AWS_SECRET_ACCESS_KEY");
    const char *token = environment_text("AWS_SECURITY_TOKEN");
    token = token ? token : environment_text("AWS_SESSION_TOKEN");
    return id || secret ? accept_key(search, id, secret, token, NULL, err) : STATUS_OK;
}

/* STS may fail to reach the identity provider, and then asks for another try. */
static bool provider_was_unreachable(void *context, const http_response_t *response,
                                     arena_t *arena) {
    (void)context;
    return http_is_transient(response) ||
           slice_starts_with(xml_error(response->body, arena), SLICE("IDPCommunicationError:"));
}

static status_t ask_token_service(key_search_t *search, slice_t form, failure_t *err) {
    arena_t *arena = search->arena;
    aws_endpoint_t endpoint;
    TRY(aws_sts_endpoint(&endpoint, search->profile, arena, err));
    http_request_t request = {.method = "POST",
                              .url = arena_printf(arena, "%s/", aws_sts_url(&endpoint, arena)).data,
                              .body = http_bytes(form),
                              .is_transient = provider_was_unreachable,
                              .ca_file = endpoint.ca_file};
    http_add_header(&request.headers, "Content-Type", "application/x-www-form-urlencoded", arena);
    slice_t body;
    const xml_t *root;
    TRY(fetch(search, &request, &body, err));
    TRY(xml_parse(&root, body, arena, err));
    const xml_t *key = xml_child(xml_child(root, "AssumeRoleWithWebIdentityResult"), "Credentials");
    return accept_key(search, xml_text(key, "AccessKeyId").data,
                      xml_text(key, "SecretAccessKey").data, xml_text(key, "SessionToken").data,
                      xml_text(key, "Expiration").data, err);
}

static status_t from_web_identity(key_search_t *search, failure_t *err) {
    const aws_profile_t *profile = search->profile;
    arena_t *arena = search->arena;
    const char *path =
        aws_setting(profile, "AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file");
    const char *role = aws_setting(profile, "AWS_ROLE_ARN", "role_arn");
    const char *session = aws_setting(profile, "AWS_ROLE_SESSION_NAME", "role_session_name");
    if (!path) {
        return STATUS_OK;
    }
    if (!role) {
        return failure_set(err, STATUS_INVALID, "neither AWS_ROLE_ARN nor role_arn is set");
    }
    slice_t token;
    TRY(read_trimmed(path, &token, arena, err));
    slice_t form = arena_printf(arena,
                                "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn=%s"
                                "&RoleSessionName=%s&WebIdentityToken=%s",
                                http_escape(slice_of(role), "", arena),
                                http_escape(slice_of(session ? session : "tutti"), "", arena),
                                http_escape(token, "", arena));
    return ask_token_service(search, form, err);
}

/* Refuses a profile with any of these keys, since a later source would sign as someone else. */
static status_t refuse_any(const key_search_t *search, const char *const *keys, failure_t *err) {
    const aws_profile_t *profile = search->profile;
    for (; *keys; keys++) {
        if (aws_setting(profile, NULL, *keys)) {
            return failure_set(err, STATUS_INVALID,
                               "%s has %s, which takes the AWS CLI: set %s to a new profile "
                               "with `credential_process = aws configure export-credentials "
                               "--profile %s --format process`",
                               profile->name, *keys, profile->variable, profile->name);
        }
    }
    return STATUS_OK;
}

static status_t refuse_role(key_search_t *search, failure_t *err) {
    return aws_setting(search->profile, NULL, "web_identity_token_file")
               ? STATUS_OK
               : refuse_any(search, (const char *[]){"role_arn", NULL}, err);
}

/* The parts of a key all come from one file. */
static status_t from_section(key_search_t *search, const value_t *section, failure_t *err) {
    const char *id = aws_section_text(section, "aws_access_key_id");
    const char *secret = aws_section_text(section, "aws_secret_access_key");
    const char *token = aws_section_text(section, "aws_security_token");
    token = token ? token : aws_section_text(section, "aws_session_token");
    return id || secret ? accept_key(search, id, secret, token, NULL, err) : STATUS_OK;
}

static status_t from_credentials_file(key_search_t *search, failure_t *err) {
    return from_section(search, &search->profile->credentials, err);
}

static status_t from_config_file(key_search_t *search, failure_t *err) {
    return from_section(search, &search->profile->config, err);
}

static bool has_boto_key(const char *path, arena_t *arena) {
    slice_t text;
    value_t section;
    failure_t ignored;
    return !path_read_all(aws_expand_path(path, arena), &text, arena, &ignored) &&
           !aws_ini_section(&section, text, NULL, "Credentials", arena, &ignored) &&
           aws_section_text(&section, "aws_access_key_id");
}

/* The AWS CLI would still sign with a key in one of these. */
static status_t refuse_old_files(key_search_t *search, failure_t *err) {
    const char *named = getenv("BOTO_CONFIG");
    const char *paths[] = {named ? named : "/etc/boto.cfg", named ? named : "~/.boto"};
    const char *found = environment_text("AWS_CREDENTIAL_FILE") ? "AWS_CREDENTIAL_FILE" : NULL;
    for (size_t i = 0; !found && i < COUNT_OF(paths); i++) {
        found = has_boto_key(paths[i], search->arena) ? paths[i] : NULL;
    }
    return found ? failure_set(err, STATUS_INVALID,
                               "%s is not read: move its key to ~/.aws/credentials", found)
                 : STATUS_OK;
}

/* The command gets no standard input, which may hold the documents of an ingest. Unlike the
 * library's threads, it takes signals. */
static status_t run_command(const char *command, slice_t *output, arena_t *arena, failure_t *err) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC)) {
        return failure_errno(err, "make a pipe");
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child;
    char *const arguments[] = {"sh", "-c", (char *)command, NULL};
    bool started = posix_spawn(&child, "/bin/sh", &actions, &attributes, arguments, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    close(ends[1]);
    while (poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, CANCEL_POLL_MS) <= 0 &&
           !cancel_requested()) {
    }
    status_t status = cancel_check(err);
    if (!status) {
        status = fd_read_all(ends[0], "its output", output, arena, err);
    } else if (started) {
        kill(child, SIGKILL);
    }
    close(ends[0]);
    int wait_status = 0;
    if (!started || TEMP_FAILURE_RETRY(waitpid(child, &wait_status, 0)) < 0 ||
        !WIFEXITED(wait_status)) {
        return status ? status : failure_set(err, STATUS_IO, "it did not run to its end");
    }
    return WEXITSTATUS(wait_status)
               ? failure_set(err, STATUS_IO, "it exited with status %d", WEXITSTATUS(wait_status))
               : status;
}

static status_t from_process(key_search_t *search, failure_t *err) {
    const char *command = aws_setting(search->profile, NULL, "credential_process");
    if (!command) {
        return STATUS_OK;
    }
    slice_t output = {0};
    value_t object;
    TRY(run_command(command, &output, search->arena, err));
    TRY(parse_object(&object, output, search->arena, err));
    const value_t *version = value_get(&object, "Version");
    return version && version->kind == VALUE_INT && version->integer == 1
               ? accept_object(search, &object, "SessionToken", err)
               : failure_set(err, STATUS_INVALID, "the answer's Version is not 1");
}

bool aws_trusts_container_url(const char *url) {
    static const char *const hosts[] = {"localhost", "[::1]", "169.254.170.2", "169.254.170.23",
                                        "[fd00:ec2::23]"};
    if (!slice_starts_with(slice_of(url), SLICE("http://"))) {
        return slice_starts_with(slice_of(url), SLICE("https://"));
    }
    const char *start = url + strlen("http://");
    size_t size = *start == '[' ? strcspn(start, "]") + 1 : strcspn(start, ":/");
    char host[INET6_ADDRSTRLEN];
    snprintf(host, sizeof host, "%.*s", (int)size, start);
    const char *rest = start + strlen(host);
    rest += *rest == ':' ? 1 + strspn(rest + 1, "0123456789") : 0;
    struct in_addr address;
    bool trusted = inet_pton(AF_INET, host, &address) == 1 &&
                   ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        trusted |= strcmp(host, hosts[i]) == 0;
    }
    return trusted && (*rest == '/' || !*rest);
}

static status_t from_container(key_search_t *search, failure_t *err) {
    arena_t *arena = search->arena;
    const char *relative = environment_text("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const char *url = relative ? arena_printf(arena, CONTAINER_AGENT "%s", relative).data
                               : environment_text("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    if (!url) {
        return STATUS_OK;
    }
    if (!aws_trusts_container_url(url)) {
        return failure_set(err, STATUS_INVALID,
                           "its URL must be https://, or name loopback or the agent of ECS or EKS");
    }
    const char *token = environment_text("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    const char *path = environment_text("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    if (path) {
        slice_t text;
        TRY(read_trimmed(path, &text, arena, err));
        token = text.data;
    }
    http_request_t request = {.method = "GET", .url = url, .is_local = true};
    if (token) {
        http_add_header(&request.headers, "Authorization", token, arena);
    }
    return fetch_key(search, &request, err);
}

/* The firmware of an EC2 instance gives the instance's id as the board's asset tag. */
static bool runs_on_ec2(arena_t *arena) {
    slice_t tag;
    failure_t ignored;
    return !path_read_all("/sys/devices/virtual/dmi/id/board_asset_tag", &tag, arena, &ignored) &&
           slice_starts_with(tag, SLICE("i-"));
}

/* NULL unless there is reason to ask: anywhere else, that address may belong to anything. */
static status_t find_metadata_service(const key_search_t *search, const char **url,
                                      failure_t *err) {
    *url = NULL;
    const char *disabled = environment_text("AWS_EC2_METADATA_DISABLED");
    if (disabled && !slice_is_any_case(slice_of(disabled), "false")) {
        return STATUS_OK;
    }
    const char *mode = aws_setting(search->profile, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
                                   "ec2_metadata_service_endpoint_mode");
    bool ipv6 = mode && slice_is_any_case(slice_of(mode), "ipv6");
    if (mode && !ipv6 && !slice_is_any_case(slice_of(mode), "ipv4")) {
        return failure_set(err, STATUS_INVALID, "its endpoint mode must be IPv4 or IPv6");
    }
    TRY(mode ? STATUS_OK
             : aws_flag(search->profile, "AWS_IMDS_USE_IPV6", "imds_use_ipv6", &ipv6, err));
    *url = aws_setting(search->profile, "AWS_EC2_METADATA_SERVICE_ENDPOINT",
                       "ec2_metadata_service_endpoint");
    if (!*url && (disabled || runs_on_ec2(search->arena))) {
        *url = ipv6 ? INSTANCE_METADATA_IPV6 : INSTANCE_METADATA;
    }
    return STATUS_OK;
}

static status_t from_instance(key_search_t *search, failure_t *err) {
    arena_t *arena = search->arena;
    const char *endpoint;
    TRY(find_metadata_service(search, &endpoint, err));
    if (!endpoint) {
        return STATUS_OK;
    }
    const char *slash = endpoint[strlen(endpoint) - 1] == '/' ? "" : "/";
    const char *root = arena_printf(arena, "%s%slatest", endpoint, slash).data;
    http_request_t session = {
        .method = "PUT", .url = arena_printf(arena, "%s/api/token", root).data, .is_local = true};
    http_add_header(&session.headers, "X-aws-ec2-metadata-token-ttl-seconds", "300", arena);
    slice_t token;
    TRY(fetch(search, &session, &token, err));

    const char *roles = arena_printf(arena, "%s/meta-data/iam/security-credentials/", root).data;
    http_request_t request = {.method = "GET", .url = roles, .is_local = true};
    http_add_header(&request.headers, "X-aws-ec2-metadata-token", token.data, arena);
    slice_t role;
    if (fetch(search, &request, &role, err)) {
        return failure_wrap(err, "ask for the instance's role");
    }
    request.url =
        arena_printf(arena, "%s%s", roles, http_escape(slice_trim(role), "+=,@", arena)).data;
    return fetch_key(search, &request, err);
}

status_t aws_find_key(aws_key_t *out, const aws_profile_t *profile, http_t *http, arena_t *arena,
                      failure_t *err) {
    static const struct {
        const char *name;
        status_t (*find)(key_search_t *search, failure_t *err);
        const char *refused[3]; /* keys of a source that is not supported, in place of `find` */
    } sources[] = {
        {"AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", .find = from_environment},
        {"the profile", .find = refuse_role},
        {"the web identity", .find = from_web_identity},
        {"the profile", .refused = {"sso_account_id", "sso_role_name"}},
        {"the credentials file", .find = from_credentials_file},
        {"the profile", .refused = {"login_session"}},
        {"credential_process", .find = from_process},
        {"the config file", .find = from_config_file},
        {"the profile", .refused = {"sso_session", "sso_start_url"}},
        {"an older tool's file", .find = refuse_old_files},
        {"the container's agent", .find = from_container},
        {"the instance metadata service", .find = from_instance},
    };
    key_search_t search = {.profile = profile, .http = http, .arena = arena};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        status_t status = sources[i].find ? sources[i].find(&search, err)
                                          : refuse_any(&search, sources[i].refused, err);
        if (status) {
            /* Callers would take these two codes to be about the file that they asked for. */
            err->code =
                status == STATUS_NOT_FOUND || status == STATUS_CONFLICT ? STATUS_IO : status;
            return failure_wrap(err, "get AWS credentials from %s", sources[i].name);
        }
        if (search.key.id) {
            *out = search.key;
            return STATUS_OK;
        }
    }
    return failure_set(err, STATUS_INVALID,
                       "there are no AWS credentials: set AWS_ACCESS_KEY_ID and "
                       "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or on EC2 "
                       "AWS_EC2_METADATA_DISABLED=false");
}
