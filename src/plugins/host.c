/* weft's side of a plugin's start. */
#include <inttypes.h>

#include "src/base/names.h"
#include "src/base/system.h"
#include "src/plugins/adapter.h"

enum { LONGEST_VERSION = 64 };

typedef struct {
    weft_host face;
    wf_plugin *plugin;
    wf_error refusal; /* the first */
} host;

/* How every struct that a plugin adds begins. */
typedef struct {
    size_t size;
    const char *name;
    const char *help;
} heading;

static void refuse(host *h, const char *what, const void *row)
{
    const char *name = row ? ((const heading *)row)->name : NULL;
    if (name)
        wf_error_prefix(&h->refusal, "the %s '%.80s'", what, name);
    else
        wf_error_prefix(&h->refusal, "a new %s", what);
}

/* A lasting copy at this weft's size, or NULL once anything has been refused. */
static const void *take(host *h, const char *what, const void *given, size_t size)
{
    wf_error *err = &h->refusal;
    if (err->status != WF_OK)
        return NULL;
    heading *copy = wf_arena_alloc(&h->plugin->memory, 1, size, err);
    if (copy && wf_copy_sized(copy, size, given, err) &&
        wf_check_plugin_name(copy->name, "name", err) &&
        wf_check_plugin_line(copy->help, "help", err))
        return copy;
    refuse(h, what, copy);
    return NULL;
}

/* An adapter may have used the error on its way, even if it succeeded. */
static void settle(host *h, bool adapted, const char *what, const void *row)
{
    if (adapted)
        h->refusal.status = WF_OK;
    else
        refuse(h, what, row);
}

static void add_environment(weft_host *face, const weft_environment *given)
{
    host *h = (host *)face;
    const weft_environment *row = take(h, "environment", given, sizeof *row);
    if (row)
        settle(h, wf_adapt_environment(h->plugin, row, &h->refusal), "environment", row);
}

static void add_dataset(weft_host *face, const weft_dataset *given)
{
    host *h = (host *)face;
    const weft_dataset *row = take(h, "data set", given, sizeof *row);
    if (row)
        settle(h, wf_adapt_dataset(h->plugin, row, &h->refusal), "data set", row);
}

static void add_decode_hook(weft_host *face, const weft_decode_hook *given)
{
    host *h = (host *)face;
    const weft_decode_hook *row = take(h, "hook", given, sizeof *row);
    if (row)
        settle(h, wf_adapt_decode_hook(h->plugin, row, &h->refusal), "hook", row);
}

static void add_preset(weft_host *face, const weft_preset *given)
{
    host *h = (host *)face;
    const weft_preset *row = take(h, "preset", given, sizeof *row);
    if (row)
        settle(h, wf_adapt_preset(h->plugin, row, &h->refusal), "preset", row);
}

static void add_op(weft_host *face, const weft_op *given)
{
    host *h = (host *)face;
    const weft_op *row = take(h, "op", given, sizeof *row);
    if (row)
        settle(h, wf_adapt_op(h->plugin, row, &h->refusal), "op", row);
}

static void add_distribution(weft_host *face, const weft_distribution *given)
{
    host *h = (host *)face;
    const weft_distribution *row = take(h, "distribution", given, sizeof *row);
    if (row)
        settle(h, wf_adapt_distribution(h->plugin, row, &h->refusal), "distribution", row);
}

/* Of another ABI, nothing after that number can be read. */
static bool check_abi(const weft_plugin *entry, wf_error *err)
{
    return entry->size < offsetof(weft_plugin, revision) || entry->abi == WEFT_ABI ||
           wf_fail(err,
                   "it was built for version %" PRId64 " of the plugin ABI, but weft %s has "
                   "version %d; build it again with this weft's weft_plugin.h",
                   entry->abi, wf_version(), WEFT_ABI);
}

static bool check_version(const char *version, wf_error *err)
{
    return wf_check_plugin_line(version, "version", err) &&
           ((!strchr(version, ' ') && strlen(version) <= LONGEST_VERSION) ||
            wf_fail(err, "its version is '%.80s', but must be one word of up to %d bytes", version,
                    LONGEST_VERSION));
}

static bool read_entry(const weft_plugin *entry, weft_plugin *known, wf_error *err)
{
    if (!check_abi(entry, err))
        return false;
    const bool understood = wf_copy_sized(known, sizeof *known, entry, err);
    if (known->revision > WEFT_REVISION && known->name)
        return wf_fail(err,
                       "'%.80s' needs revision %" PRId64 " of the plugin ABI, but weft %s has "
                       "revision %d; use a newer weft",
                       known->name, known->revision, wf_version(), WEFT_REVISION);
    if (!understood || !wf_check_plugin_name(known->name, "name", err) ||
        !check_version(known->version, err) || !wf_check_plugin_line(known->help, "help", err))
        return false;
    const wf_plugin *other = wf_plugin_named(known->name);
    if (other)
        return wf_fail(err,
                       "the name '%s' is taken by the plugin %s, of version %s; load only one of "
                       "them",
                       other->name, other->path, other->version);
    return known->start || wf_fail(err, "it has no function to start it; give WEFT_PLUGIN one");
}

bool wf_plugin_start(wf_plugin *plugin, const weft_plugin *entry, wf_error *err)
{
    weft_plugin known = {0};
    if (!read_entry(entry, &known, err))
        return false;
    plugin->name = known.name;
    plugin->version = known.version;
    plugin->help = known.help;
    host h = {
        .face.size = sizeof h.face,
        .face.revision = WEFT_REVISION,
        .face.version = wf_version(),
        .face.add_environment = add_environment,
        .face.add_preset = add_preset,
        .face.add_dataset = add_dataset,
        .face.add_decode_hook = add_decode_hook,
        .face.add_op = add_op,
        .face.add_distribution = add_distribution,
        .plugin = plugin,
    };
    const char *failure = known.start(&h.face);
    if (h.refusal.status != WF_OK)
        return wf_fail(err, "%s", h.refusal.message);
    return !failure || wf_fail(err, "'%s' could not start: %.500s", known.name, failure);
}
