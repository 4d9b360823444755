#include "src/plugins/load.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "plugins/bundled.h" /* made by the build */
#include "src/base/companion.h"
#include "src/base/names.h"
#include "src/base/text.h"
#include "src/data/files.h"
#include "src/plugins/adapter.h"
#include "src/plugins/library.h"

#define ENTRY "weft_plugin_entry"

static bool (*screen)(const wf_plugin *plugin, wf_error *err);

void wf_plugins_screen(bool (*admit)(const wf_plugin *plugin, wf_error *err))
{
    screen = admit;
}

static bool add_plugin(wf_plugin *plugin, const weft_plugin *entry, wf_error *err)
{
    return wf_plugin_start(plugin, entry, err) &&
           (plugin->bundled || !screen || screen(plugin, err)) && wf_plugin_add(plugin, err);
}

static bool start_library(wf_plugin *plugin, wf_error *err)
{
    /* The path is absolute, so nothing is searched. A symbol that it lacks is found out now. */
    void *library = dlopen(plugin->path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        const char *reason = dlerror();
        const size_t length = strlen(plugin->path);
        const bool repeats = wf_starts_with(reason, plugin->path) && reason[length] == ':';
        return wf_fail(err, "%s", repeats ? reason + length + strlen(": ") : reason);
    }
    const weft_plugin *entry = dlsym(library, ENTRY);
    const bool ok = entry ? add_plugin(plugin, entry, err)
                          : wf_fail(err, "it lacks the symbol " ENTRY
                                         ", which WEFT_PLUGIN(...) of weft_plugin.h defines");
    if (!ok)
        dlclose(library);
    return ok;
}

static const wf_plugin *load_new(const char *path, uint64_t digest, bool bundled, wf_error *err)
{
    wf_plugin *plugin = wf_alloc_array(1, sizeof *plugin, err);
    if (!plugin)
        return NULL;
    *plugin = (wf_plugin){.digest = digest, .bundled = bundled};
    plugin->path = wf_arena_copy(&plugin->memory, path, (int64_t)strlen(path) + 1, 1, err);
    if (plugin->path && start_library(plugin, err))
        return plugin;
    free(plugin->rows.items);
    wf_arena_clear(&plugin->memory);
    free(plugin);
    return NULL;
}

static const wf_plugin *find_or_load(const char *path, const wf_loading *loading, wf_error *err)
{
    uint64_t digest = 0;
    if (!wf_library_check(path, &digest, err))
        return NULL;
    for (int i = 0; i < wf_plugin_count(); i++) {
        const wf_plugin *loaded = wf_plugin_at(i);
        if (loaded->digest == digest)
            return loaded;
        if (wf_same(loaded->path, path)) {
            wf_error_set(err, WF_FAILED,
                         "it has changed since it was loaded; start weft again to use the new one");
            return NULL;
        }
    }
    if (!loading->busy)
        return load_new(path, digest, loading->bundled, err);
    wf_error_set(err, WF_FAILED, "%s", loading->busy);
    return NULL;
}

static bool load_file(const char *path, wf_loading *loading, wf_error *err)
{
    char *absolute = realpath(path, NULL);
    if (!absolute)
        wf_error_set(err, WF_FAILED,
                     "%s; give the path of a shared library, or of a folder of them",
                     strerror(errno));
    const wf_plugin *plugin = absolute ? find_or_load(absolute, loading, err) : NULL;
    free(absolute);
    if (!plugin)
        wf_error_prefix(err, "cannot load the plugin '%s'", path);
    return plugin && wf_list_add(&loading->found, plugin, err);
}

static int is_library(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && wf_ends_with(entry->d_name, ".so");
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool load_in_folder(const char *folder, const char *name, wf_loading *loading, wf_error *err)
{
    wf_text joined = {0};
    wf_text_add(&joined, "%s%s%s", folder, wf_ends_with(folder, "/") ? "" : "/", name);
    char *path = wf_text_take(&joined, err);
    const bool ok = path && load_file(path, loading, err);
    free(path);
    return ok;
}

static bool load_any(const char *path, wf_loading *loading, wf_error *err)
{
    if (!wf_path_is_folder(path))
        return load_file(path, loading, err);
    struct dirent **entries = NULL;
    const int count = scandir(path, &entries, is_library, compare_names);
    bool ok =
        count >= 0 || wf_fail(err, "cannot list the plugins in '%s': %s", path, strerror(errno));
    for (int i = 0; i < count; i++) {
        ok = ok && load_in_folder(path, entries[i]->d_name, loading, err);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

bool wf_plugins_load(const char *path, wf_loading *loading, wf_error *err)
{
    const int64_t before = loading->found.count;
    return load_any(path, loading, err) &&
           (loading->found.count > before ||
            wf_fail(err, "the folder '%s' has no plugin; their names end in .so", path));
}

bool wf_plugin_load(const char *path, wf_error *err)
{
    wf_loading loading = {0};
    const bool ok = wf_plugins_load(path, &loading, err);
    free(loading.found.items);
    return ok;
}

bool wf_plugins_load_bundled(wf_error *err)
{
    static const char *const names[] = {WF_BUNDLED_PLUGINS NULL};
    wf_loading loading = {.bundled = true};
    bool ok = true;
    for (const char *const *name = names; *name; name++) {
        wf_error later;
        wf_error *failure = ok ? err : &later;
        char *path = wf_companion_path(wf_format("plugins/%s.so", *name).text, failure);
        ok = path && load_file(path, &loading, failure) && ok;
        free(path);
    }
    free(loading.found.items);
    return ok;
}

static bool load_entry(const char *entry, wf_loading *loading, wf_error *err)
{
    if (entry[0] == '/')
        return load_any(entry, loading, err);
    return !entry[0] || wf_fail(err,
                                "'%s' is not an absolute path, so what it loads would depend on "
                                "the current folder; spell it out, or use --plugin",
                                entry);
}

bool wf_plugins_load_listed(wf_error *err)
{
    const char *listed = getenv("WEFT_PLUGIN_PATH");
    char *entries = wf_copy_string(listed ? listed : "", err);
    if (!entries)
        return false;
    /* One path may have colons of its own. */
    const char *separator = entries[0] == '/' && wf_path_exists(entries) ? "" : ":";
    wf_loading loading = {0};
    bool ok = true;
    for (char *rest = entries; ok && rest;)
        ok = load_entry(strsep(&rest, separator), &loading, err);
    if (!ok)
        wf_error_prefix(err, "WEFT_PLUGIN_PATH");
    free(loading.found.items);
    free(entries);
    return ok;
}
