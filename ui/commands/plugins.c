#include "ui/commands/plugins.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/names.h"
#include "src/plugins/load.h"
#include "ui/commands/jobs.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"
#include "ui/commands/topics.h"
#include "ui/commands/wrap.h"
#include "ui/lua/plugin_rows.h"

bool wf_session_load_plugins(wf_session *session, const char *path, json_t *rows, wf_error *err)
{
    const int64_t job = wf_job_any(session);
    const wf_phrase busy =
        wf_format("run %" PRId64 " is in the background; wait for it or stop it first", job);
    wf_loading loading = {.busy = job ? busy.text : NULL};
    bool ok = wf_plugins_load(path, &loading, err);
    ok = wf_lua_catch_up(session->lua, ok ? err : &(wf_error){0}) && ok;
    for (int64_t i = 0; ok && rows && i < loading.found.count; i++)
        ok = json_array_append_new(rows, wf_plugin_json(loading.found.items[i])) == 0 ||
             wf_fail(err, "out of memory");
    free(loading.found.items);
    return ok;
}

/* Such as "skew_normal.draw", which only weft itself uses. */
static bool is_part(const wf_plugin_row *row)
{
    return strchr(row->name, '.') != NULL;
}

/* Takes over both references. NULL if either is, or if memory runs out. */
static json_t *append(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

json_t *wf_plugin_json(const wf_plugin *plugin)
{
    json_t *adds = json_array();
    for (int64_t i = 0; i < plugin->rows.count; i++) {
        const wf_plugin_row *row = &plugin->rows.items[i];
        if (is_part(row))
            continue;
        adds = append(adds, json_pack("{ss ss ss}", "kind", row->registry->what, "name", row->name,
                                      "help", row->help));
    }
    return json_pack("{ss ss ss so sb so}", "name", plugin->name, "version", plugin->version,
                     "help", plugin->help, "path", wf_json_optional(plugin->path), "bundled",
                     plugin->bundled, "adds", adds);
}

json_t *wf_plugins_json(void)
{
    json_t *rows = json_array();
    for (int i = 0; i < wf_plugin_count(); i++)
        rows = append(rows, wf_plugin_json(wf_plugin_at(i)));
    return rows;
}

void wf_report_plugins(wf_text *out, const json_t *rows)
{
    wf_grid grid = {.last_column = WF_WRAP};
    wf_grid_column(&grid, "plugin", WF_LEFT);
    wf_grid_column(&grid, "version", WF_LEFT);
    wf_grid_column(&grid, "adds", WF_LEFT);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const json_t *adds = json_object_get(row, "adds");
        wf_text text = {0};
        for (size_t k = 0; k < json_array_size(adds); k++)
            wf_text_add(&text, "%s%s %s", k > 0 ? ", " : "",
                        wf_json_string(json_array_get(adds, k), "kind"),
                        wf_json_string(json_array_get(adds, k), "name"));
        wf_text_add(&text, "%s", text.length > 0 ? "" : "nothing");
        if (!json_is_true(json_object_get(row, "bundled")))
            wf_text_add(&text, "; from %s", wf_json_string(row, "path"));
        wf_grid_cell(&grid, "%s", wf_json_string(row, "name"));
        wf_grid_cell(&grid, "%s", wf_json_string(row, "version"));
        wf_grid_text(&grid, &text);
    }
    wf_grid_finish(&grid, "", out);
}

/* Help */

static void add_plugin_help(wf_text *out, const wf_plugin *plugin)
{
    wf_help_add_heading(out, plugin->name);
    wf_text_add(out, ": a plugin, of version %s, from ", plugin->version);
    wf_text_add_inline(out, plugin->path);
    wf_text_add_wrapped(out, plugin->help);
    wf_text_add(out, "\n%s", plugin->rows.count > 0 ? "\nIt adds:\n" : "");
    wf_grid grid = wf_grid_of_terms();
    for (int64_t i = 0; i < plugin->rows.count; i++) {
        const wf_plugin_row *row = &plugin->rows.items[i];
        if (is_part(row))
            continue;
        wf_grid_cell(&grid, "%s %s", row->registry->what, row->name);
        wf_grid_cell(&grid, "%s", row->help);
    }
    wf_grid_finish(&grid, "  ", out);
}

static void add_row_help(wf_text *out, const wf_plugin *plugin, const wf_plugin_row *row)
{
    const bool is_described = strstr(wf_text_string(out), row->help);
    const char *what = row->registry->what;
    wf_help_add_heading(out, row->name);
    wf_text_add(out, ": %s %s, from the plugin %s", strchr("aeiou", what[0]) ? "an" : "a", what,
                plugin->name);
    if (!is_described)
        wf_text_add_wrapped(out, row->help);
    wf_text_add(out, "\n");
}

void wf_help_add_plugin_topic(wf_text *out, const char *topic)
{
    const wf_plugin *named = wf_plugin_named(topic);
    if (named)
        add_plugin_help(out, named);
    for (int i = 0; i < wf_plugin_count(); i++) {
        const wf_plugin *plugin = wf_plugin_at(i);
        for (int64_t k = 0; plugin != named && k < plugin->rows.count; k++)
            if (wf_same(plugin->rows.items[k].name, topic))
                add_row_help(out, plugin, &plugin->rows.items[k]);
    }
}

void wf_help_list_plugin_topics(wf_text *names)
{
    for (int i = 0; i < wf_plugin_count(); i++) {
        const wf_plugin *plugin = wf_plugin_at(i);
        wf_text_add(names, "%s\n", plugin->name);
        for (int64_t k = 0; k < plugin->rows.count; k++)
            if (!is_part(&plugin->rows.items[k]))
                wf_text_add(names, "%s\n", plugin->rows.items[k].name);
    }
}

static bool plugins(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    json_t *rows = wf_plugins_json();
    if (!rows || wf_argument_given(arguments, "--json"))
        return wf_print_json(rows, err);
    wf_text out = {0};
    wf_report_plugins(&out, rows);
    json_decref(rows);
    wf_text_add(&out, "\n%shelp NAME describes a plugin, or what it adds.\n",
                wf_session_prefix(session));
    return wf_print(&out, err);
}

const wf_command wf_command_plugins = {
    .name = "plugins",
    .help = "list the plugins that are loaded, and what they add",
    .details = "Those that come with weft are always loaded. Others are loaded by --plugin FILE,\n"
               "by plugin(path) in Lua, or by WEFT_PLUGIN_PATH, which lists absolute paths of\n"
               "files and folders between colons. A plugin is a program: load only those that\n"
               "you trust. Nothing is ever loaded because a store names it.",
    .example = "plugins --json",
    .parameters = {WF_PARAMETER_JSON},
    .run = plugins,
};
