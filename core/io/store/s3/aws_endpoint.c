#include "core/io/store/s3/aws_endpoint.h"

#include <arpa/inet.h>
#include <unistd.h>

#include "core/base/environment.h"
#include "core/base/host.h"

/* A group of regions with domains and accounts of its own. */
typedef struct {
    const char *prefix; /* of its regions' names */
    const char *domain;
    const char *dualstack_domain; /* which S3 does not use */
} partition_t;

static const partition_t PARTITIONS[] = {
    {"cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"},
    {"eusc-", "amazonaws.eu", "api.amazonwebservices.eu"},
    {"us-iso-", "c2s.ic.gov", "api.aws.ic.gov"},
    {"us-isob-", "sc2s.sgov.gov", "api.aws.scloud"},
    {"eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"},
    {"us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"},
    {"", "amazonaws.com", "api.aws"},
};

static bool begins(const char *text, const char *prefix) {
    return slice_starts_with(slice_of(text), slice_of(prefix));
}

static bool ends(const char *text, const char *suffix) {
    size_t size = strlen(text);
    return size >= strlen(suffix) && strcmp(text + size - strlen(suffix), suffix) == 0;
}

static const partition_t *partition_of(const char *region) {
    const partition_t *partition = PARTITIONS;
    while (!begins(region, partition->prefix)) {
        partition++;
    }
    return partition;
}

const char *aws_domain(const char *region) {
    return partition_of(region)->domain;
}

/* fips-us-east-1 and us-east-1-fips are old ways to ask for FIPS. */
static status_t read_region(aws_endpoint_t *out, const aws_profile_t *profile, arena_t *arena,
                            failure_t *err) {
    const char *given = environment_text("AWS_REGION");
    given = given ? given : aws_setting(profile, "AWS_DEFAULT_REGION", "region");
    given = given && strcmp(given, "aws-global") != 0 ? given : "us-east-1";
    slice_t region = slice_of(given);
    if (begins(given, "fips-") || ends(given, "-fips")) {
        out->fips = true;
        region = (slice_t){given + (begins(given, "fips-") ? strlen("fips-") : 0),
                           region.size - strlen("fips-")};
    }
    out->region = arena_copy(arena, region).data;
    return is_plain_name(region) && !(begins(given, "aws-") && ends(given, "-global"))
               ? STATUS_OK
               : failure_set(err, STATUS_INVALID, "\"%.*s\" is not the name of an AWS region",
                             (int)strcspn(given, " "), given);
}

static status_t read_url(aws_endpoint_t *out, const aws_profile_t *profile, const char *service,
                         const char *variable, arena_t *arena, failure_t *err) {
    const char *url = environment_text(variable);
    url = url ? url : environment_text("AWS_ENDPOINT_URL");
    const char *services = aws_setting(profile, NULL, "services");
    if (!url && services && profile->services.count == 0) {
        return failure_set(err, STATUS_INVALID,
                           "the profile %s names [services %s], which the config file lacks",
                           profile->name, services);
    }
    url = url ? url : aws_section_text(value_get(&profile->services, service), "endpoint_url");
    url = url ? url : aws_setting(profile, NULL, "endpoint_url");
    if (!url) {
        return STATUS_OK;
    }
    slice_t text = slice_of(url);
    while (text.size && text.data[text.size - 1] == '/') {
        text.size--;
    }
    out->url = arena_copy(arena, text).data;
    if (!(begins(out->url, "http://") || begins(out->url, "https://")) || strpbrk(url, "@?# ")) {
        return failure_set(err, STATUS_INVALID,
                           "the endpoint (%s, AWS_ENDPOINT_URL or endpoint_url) must be an http:// "
                           "or https:// URL with no user or query",
                           variable);
    }
    return STATUS_OK;
}

static status_t read_ca_file(aws_endpoint_t *out, const aws_profile_t *profile, arena_t *arena,
                             failure_t *err) {
    const char *path = aws_setting(profile, "AWS_CA_BUNDLE", "ca_bundle");
    if (!path || (out->url && begins(out->url, "http://"))) {
        return STATUS_OK;
    }
    out->ca_file = aws_expand_path(path, arena);
    if (access(out->ca_file, R_OK)) {
        failure_format_errno(err, "read %s (AWS_CA_BUNDLE or ca_bundle)", out->ca_file);
        return err->code = STATUS_INVALID;
    }
    return STATUS_OK;
}

static status_t read_endpoint(aws_endpoint_t *out, const aws_profile_t *profile,
                              const char *service, const char *variable, arena_t *arena,
                              failure_t *err) {
    *out = (aws_endpoint_t){0};
    bool ignores_urls = false;
    TRY(aws_flag(profile, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint", &out->fips, err));
    TRY(aws_flag(profile, "AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint", &out->dualstack,
                 err));
    TRY(aws_flag(profile, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls",
                 &ignores_urls, err));
    TRY(read_region(out, profile, arena, err));
    TRY(ignores_urls ? STATUS_OK : read_url(out, profile, service, variable, arena, err));
    return read_ca_file(out, profile, arena, err);
}

status_t aws_sts_endpoint(aws_endpoint_t *out, const aws_profile_t *profile, arena_t *arena,
                          failure_t *err) {
    return read_endpoint(out, profile, "sts", "AWS_ENDPOINT_URL_STS", arena, err);
}

const char *aws_sts_url(const aws_endpoint_t *endpoint, arena_t *arena) {
    if (endpoint->url) {
        return endpoint->url;
    }
    const partition_t *partition = partition_of(endpoint->region);
    /* GovCloud's usual endpoint is its FIPS one. */
    bool fips = endpoint->fips && (endpoint->dualstack || !begins(endpoint->region, "us-gov-"));
    return arena_printf(arena, "https://sts%s.%s.%s", fips ? "-fips" : "", endpoint->region,
                        endpoint->dualstack ? partition->dualstack_domain : partition->domain)
        .data;
}

static const char *after_scheme(const char *url) {
    return strstr(url, "://") + strlen("://");
}

static bool is_ip_address(const char *host) {
    return strchr(host, ':') || inet_pton(AF_INET, host, &(struct in_addr){0}) == 1;
}

/* Over TLS, a name with a dot would not match the wildcard in the server's certificate. */
static bool can_be_in_host(const char *bucket, const char *url, arena_t *arena) {
    const char *host = url ? plain_host_of(after_scheme(url), arena) : "amazonaws.com";
    size_t size = strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789-.");
    return host && !is_ip_address(host) && !is_ip_address(bucket) && !bucket[size] && size >= 3 &&
           size <= 63 && !strchr("-.", bucket[0]) && !strchr("-.", bucket[size - 1]) &&
           (!strchr(bucket, '.') || (url && begins(url, "http://")));
}

/* Why AWS has no such endpoint, or NULL. */
static const char *find_obstacle(const aws_endpoint_t *endpoint, const char *bucket) {
    bool in_china = begins(endpoint->region, "cn-");
    if (endpoint->accelerated &&
        (endpoint->url || endpoint->fips || in_china || !endpoint->bucket_in_host)) {
        return "use_accelerate_endpoint does not go with an endpoint URL, FIPS, China's regions, "
               "or a bucket whose name cannot be a host's";
    }
    if (!endpoint->url && endpoint->fips && in_china) {
        return "S3 has no FIPS endpoint in China's regions (use_fips_endpoint)";
    }
    if (!endpoint->url &&
        (ends(bucket, "--x-s3") || ends(bucket, "--xa-s3") || ends(bucket, "--op-s3"))) {
        return "directory buckets and S3 on Outposts are not supported";
    }
    return NULL;
}

status_t aws_s3_endpoint(aws_endpoint_t *out, const aws_profile_t *profile, const char *bucket,
                         arena_t *arena, failure_t *err) {
    bool dualstack = false;
    TRY(read_endpoint(out, profile, "s3", "AWS_ENDPOINT_URL_S3", arena, err));
    TRY(aws_flag(profile, NULL, "s3.use_dualstack_endpoint", &dualstack, err));
    TRY(aws_flag(profile, NULL, "s3.use_accelerate_endpoint", &out->accelerated, err));
    out->dualstack |= dualstack;
    const char *given = aws_setting(profile, NULL, "s3.addressing_style");
    slice_t style = slice_of(given ? given : "auto");
    if (!slice_is(style, "auto") && !slice_is(style, "virtual") && !slice_is(style, "path")) {
        return failure_set(err, STATUS_INVALID, "addressing_style must be auto, virtual or path");
    }
    bool wanted =
        out->accelerated || slice_is(style, "virtual") || (slice_is(style, "auto") && !out->url);
    out->bucket_in_host = wanted && can_be_in_host(bucket, out->url, arena);
    const char *obstacle = find_obstacle(out, bucket);
    return obstacle ? failure_set(err, STATUS_INVALID, "%s", obstacle) : STATUS_OK;
}

const char *aws_bucket_url(const aws_endpoint_t *endpoint, const char *bucket, arena_t *arena) {
    const char *url = endpoint->url;
    const char *stack = endpoint->dualstack ? ".dualstack" : "";
    const char *domain = aws_domain(endpoint->region);
    if (endpoint->accelerated) {
        url = arena_printf(arena, "https://s3-accelerate%s.%s", stack, domain).data;
    } else if (!url) {
        url = arena_printf(arena, "https://s3%s%s.%s.%s", endpoint->fips ? "-fips" : "", stack,
                           endpoint->region, domain)
                  .data;
    }
    const char *host = after_scheme(url);
    return endpoint->bucket_in_host
               ? arena_printf(arena, "%.*s%s.%s", (int)(host - url), url, bucket, host).data
               : arena_printf(arena, "%s/%s", url, bucket).data;
}
