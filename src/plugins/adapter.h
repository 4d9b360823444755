/* Adapters turn what a plugin adds into rows of the registries. A row is only listed in the
 * wf_plugin, which is registered once the plugin has started. A new kind of row is a struct and a
 * member of weft_host in the public header, an adapter, and a function in host.c. */
#ifndef WF_PLUGINS_ADAPTER_H
#define WF_PLUGINS_ADAPTER_H

#include "plugins/weft_plugin.h"
#include "src/base/dtype.h"
#include "src/base/plugin.h"
#include "src/base/random.h"

/* Fills the name, the version, the help and the rows from a library's weft_plugin_entry. */
bool wf_plugin_start(wf_plugin *plugin, const weft_plugin *entry, wf_error *err);

/* The adapters. `given` is at this weft's size, lasts as long as the plugin, and has a valid name
 * and help. The caller says in an error which row it is about. */

bool wf_adapt_environment(wf_plugin *plugin, const weft_environment *given, wf_error *err);
bool wf_adapt_dataset(wf_plugin *plugin, const weft_dataset *given, wf_error *err);
bool wf_adapt_decode_hook(wf_plugin *plugin, const weft_decode_hook *given, wf_error *err);
bool wf_adapt_preset(wf_plugin *plugin, const weft_preset *given, wf_error *err);
bool wf_adapt_op(wf_plugin *plugin, const weft_op *given, wf_error *err);
bool wf_adapt_distribution(wf_plugin *plugin, const weft_distribution *given, wf_error *err);

/* For adapters. What they allocate belongs in `plugin->memory`. */

/* Copies a struct that starts with its size, of any revision, to one of `size` bytes. What it lacks
 * is zero. Fails if it sets a member that this weft does not know. */
bool wf_copy_sized(void *to, size_t size, const void *from, wf_error *err);
/* `what` is for the error: "name", "action". Both refuse NULL. */
bool wf_check_plugin_name(const char *name, const char *what, wf_error *err);
bool wf_check_plugin_line(const char *line, const char *what, wf_error *err);
/* Fails unless a member is from `low` to `high`. */
bool wf_check_plugin_range(const char *member, int64_t value, int64_t low, int64_t high,
                           wf_error *err);
/* From WEFT_UINT8 and its like. */
bool wf_plugin_dtype(int64_t type, wf_dtype *dtype, wf_error *err);

/* The row of this name in the registry, or among those that the plugin is adding to it; or NULL. */
const void *wf_plugin_find_row(const wf_plugin *plugin, const wf_registry *registry,
                               const char *name);
/* Fails if there is one, and says whose it is. */
bool wf_plugin_check_free(const wf_plugin *plugin, const wf_registry *registry, const char *name,
                          wf_error *err);
/* Lists a row, unless its name is taken. */
bool wf_plugin_list_row(wf_plugin *plugin, wf_registry *registry, const void *row, const char *help,
                        wf_error *err);

/* A stream as a plugin sees it: pass `&lent.face`. */
typedef struct {
    weft_random face;
    wf_random *stream;
} wf_lent_random;

wf_lent_random wf_lend_random(wf_random *stream);

#endif
