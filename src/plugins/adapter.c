#include "src/plugins/adapter.h"

#include <inttypes.h>
#include <utf8proc.h>

#include "src/base/names.h"
#include "src/base/system.h"

enum { LONGEST_NAME = 64, LARGEST_STRUCT = 4096 };

bool wf_copy_sized(void *to, size_t size, const void *from, wf_error *err)
{
    size_t given = 0;
    if (!from)
        return wf_fail(err, "it is NULL");
    memcpy(&given, from, sizeof given);
    if (given <= sizeof from || given % sizeof given != 0 || given > LARGEST_STRUCT)
        return wf_fail(err, "its size is %zu; set that member to the sizeof of the struct", given);
    memset(to, 0, size);
    memcpy(to, from, given < size ? given : size);
    memcpy(to, &size, sizeof size);
    for (size_t at = size; at < given; at++)
        if (((const char *)from)[at] != 0)
            return wf_fail(err, "it sets members that weft %s does not know; use a newer weft",
                           wf_version());
    return true;
}

bool wf_check_plugin_line(const char *line, const char *what, wf_error *err)
{
    if (!line || !line[0])
        return wf_fail(err, "its %s is missing", what);
    for (const utf8proc_uint8_t *at = (const utf8proc_uint8_t *)line; *at;) {
        utf8proc_int32_t point = 0;
        const utf8proc_ssize_t length = utf8proc_iterate(at, -1, &point);
        if (length < 0 || utf8proc_category(point) == UTF8PROC_CATEGORY_CC)
            return wf_fail(err, "its %s must be one line of UTF-8, with no control characters",
                           what);
        at += length;
    }
    return true;
}

bool wf_check_plugin_name(const char *name, const char *what, wf_error *err)
{
    if (!wf_check_plugin_line(name, what, err))
        return false;
    const size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return (name[0] >= 'a' && name[length] == '\0' && length <= LONGEST_NAME) ||
           wf_fail(err,
                   "its %s is '%.80s', but must be a lower-case letter and then up to %d of those, "
                   "digits and underscores",
                   what, name, LONGEST_NAME - 1);
}

bool wf_check_plugin_range(const char *member, int64_t value, int64_t low, int64_t high,
                           wf_error *err)
{
    return (value >= low && value <= high) ||
           wf_fail(err, "its %s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64, member,
                   value, low, high);
}

bool wf_plugin_dtype(int64_t type, wf_dtype *dtype, wf_error *err)
{
    static const wf_dtype types[] = {
        [WEFT_UINT8] = WF_UINT8,
        [WEFT_INT32] = WF_INT32,
        [WEFT_FLOAT32] = WF_FLOAT32,
        [WEFT_FLOAT64] = WF_FLOAT64,
    };
    if (type < WEFT_UINT8 || type > WEFT_FLOAT64)
        return wf_fail(err,
                       "its type is %" PRId64
                       ", but must be WEFT_UINT8, WEFT_INT32, WEFT_FLOAT32 or WEFT_FLOAT64",
                       type);
    *dtype = types[type];
    return true;
}

const void *wf_plugin_find_row(const wf_plugin *plugin, const wf_registry *registry,
                               const char *name)
{
    const wf_plugin_row *rows = plugin->rows.items;
    for (int64_t i = 0; i < plugin->rows.count; i++)
        if (rows[i].registry == registry && wf_same(rows[i].name, name))
            return rows[i].row;
    wf_error unknown;
    return wf_registry_find(registry, name, &unknown);
}

bool wf_plugin_check_free(const wf_plugin *plugin, const wf_registry *registry, const char *name,
                          wf_error *err)
{
    if (!wf_plugin_find_row(plugin, registry, name))
        return true;
    const wf_plugin *owner = wf_plugin_providing(registry, name);
    if (owner)
        return wf_fail(err, "the name is taken by the %s of the plugin '%s' (%s); rename one",
                       registry->what, owner->name, owner->path);
    const bool built_in = wf_registry_find(registry, name, err);
    return wf_fail(err, "the name is taken by %s %s; choose another",
                   built_in ? "a built-in" : "this plugin's own", registry->what);
}

bool wf_plugin_list_row(wf_plugin *plugin, wf_registry *registry, const void *row, const char *help,
                        wf_error *err)
{
    const wf_plugin_row listed = {registry, *(const char *const *)row, help, row};
    return wf_plugin_check_free(plugin, registry, listed.name, err) &&
           wf_list_add(&plugin->rows, listed, err);
}

static wf_random *stream_of(weft_random *face)
{
    return ((wf_lent_random *)face)->stream;
}

static uint64_t bits(weft_random *face)
{
    return wf_random_bits(stream_of(face));
}

static int64_t below(weft_random *face, int64_t bound)
{
    return bound > 0 ? wf_random_below(stream_of(face), bound) : 0;
}

static double uniform(weft_random *face)
{
    return wf_random_uniform(stream_of(face));
}

static double normal(weft_random *face)
{
    return wf_random_normal(stream_of(face));
}

wf_lent_random wf_lend_random(wf_random *stream)
{
    return (wf_lent_random){{sizeof(weft_random), bits, below, uniform, normal}, stream};
}
