#include "agent/launch/image/manifest.h"

#include "agent/launch/image/platform.h"
#include "common/error.h"

static const char *text_of(json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static bool is_for_us(json_t *platform)
{
    return g_str_equal(text_of(platform, "os"), "linux") &&
           g_str_equal(text_of(platform, "architecture"), rw_platform_ours());
}

static const char *tag_of(json_t *descriptor)
{
    return text_of(json_object_get(descriptor, "annotations"), "org.opencontainers.image.ref.name");
}

/* Some tools store the tag alone, and others NAME:TAG. */
static bool has_tag(json_t *descriptor, const char *tag)
{
    g_autofree char *ending = g_strconcat(":", tag, NULL);
    return g_str_equal(tag_of(descriptor), tag) || g_str_has_suffix(tag_of(descriptor), ending);
}

static char *list_images(json_t *descriptors)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < MIN(json_array_size(descriptors), 10); i++) {
        json_t *descriptor = json_array_get(descriptors, i);
        const char *tag = tag_of(descriptor);
        const char *kind = text_of(json_object_get(descriptor, "platform"), "architecture");
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", *tag ? tag : "no tag");
        if (*kind != '\0')
            g_string_append_printf(list, " for %s", kind);
    }
    return g_string_free(list, FALSE);
}

json_t *rw_manifest_narrow_index(json_t *index, const char *tag, GError **error)
{
    json_t *all = json_object_get(index, "manifests"), *chosen = NULL, *descriptor;
    bool several = false;
    size_t i;
    json_array_foreach (all, i, descriptor) {
        json_t *platform = json_object_get(descriptor, "platform");
        if ((platform != NULL && !is_for_us(platform)) || (tag && !has_tag(descriptor, tag)))
            continue;
        chosen = chosen ?: descriptor;
        several |= !g_str_equal(text_of(chosen, "digest"), text_of(descriptor, "digest"));
    }
    if (chosen != NULL && !several)
        return json_pack("{si s[O]}", "schemaVersion", 2, "manifests", chosen);

    g_autofree char *list = list_images(all);
    if (several)
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID,
                    "it holds several images (%s); choose one with PATH:TAG", list);
    else
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "it has no image%s%s for linux/%s (%s)",
                    tag ? " " : "", tag ?: "", rw_platform_ours(), *list ? list : "it lists none");
    return NULL;
}

const char *rw_digest_hex(const char *digest)
{
    if (!g_str_has_prefix(digest, "sha256:"))
        return NULL;
    const char *hex = digest + strlen("sha256:");
    return strlen(hex) == 64 && strspn(hex, "0123456789abcdef") == 64 ? hex : NULL;
}

char *rw_manifest_config_name(json_t *manifest, GError **error)
{
    const char *hex = rw_digest_hex(text_of(json_object_get(manifest, "config"), "digest"));
    if (hex == NULL)
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "its manifest names no configuration");
    return g_strdup(hex);
}

bool rw_manifest_check_platform(json_t *config, GError **error)
{
    return is_for_us(config) ||
           rw_fail(error, RW_ERROR_INVALID, "it is for %s/%s, and this machine is linux/%s",
                   text_of(config, "os"), text_of(config, "architecture"), rw_platform_ours());
}

GStrv rw_manifest_environment(json_t *config)
{
    g_autoptr(GStrvBuilder) pairs = g_strv_builder_new();
    json_t *pair;
    size_t i;
    json_array_foreach (json_object_get(json_object_get(config, "config"), "Env"), i, pair)
        if (json_is_string(pair) && strchr(json_string_value(pair), '=') != NULL)
            g_strv_builder_add(pairs, json_string_value(pair));
    return g_strv_builder_end(pairs);
}
