/* For the authors of plugins: a skeleton to start from, and checks. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/draft.h"
#include "src/data/files.h"
#include "src/plugins/adapter.h"
#include "src/plugins/check.h"
#include "src/plugins/load.h"
#include "src/plugins/op.h"
#include "ui/commands/output.h"
#include "ui/commands/plugins.h"
#include "ui/commands/rows.h"
#include "ui/lua/assets.h"
#include "ui/lua/state.h"

/* A skeleton */

#define PLACEHOLDER "@NAME@"

enum { LONGEST_NAME = 48 }; /* which leaves room for the endings of what it adds */

static const struct {
    const char *asset;
    const char *file; /* NULL for NAME.c */
} skeleton[] = {
    {"plugin.c", NULL},
    {"build.meson", "meson.build"},
    {"known.lua", "test.lua"},
};

static wf_phrase path_of_file(const char *name, int index)
{
    const char *file = skeleton[index].file;
    return wf_format("%s/%s%s", name, file ? file : name, file ? "" : ".c");
}

static bool write_file(const char *name, int index, wf_error *err)
{
    wf_text text = {0};
    const char *rest = wf_asset(skeleton[index].asset);
    for (const char *at; (at = strstr(rest, PLACEHOLDER)); rest = at + strlen(PLACEHOLDER))
        wf_text_add(&text, "%.*s%s", (int)(at - rest), rest, name);
    wf_text_add(&text, "%s", rest);
    char *bytes = wf_text_take(&text, err);
    const bool ok =
        bytes && wf_write_file(path_of_file(name, index).text, bytes, strlen(bytes), err);
    free(bytes);
    return ok;
}

/* Meson keeps these for targets of its own. */
static bool is_meson_target(const char *name)
{
    static const char *const names[] = {"all",  "benchmark", "clean",     "coverage", "dist",
                                        "test", "install",   "uninstall", "distcheck"};
    for (int i = 0; i < WF_COUNT(names); i++)
        if (wf_same(name, names[i]))
            return true;
    return false;
}

static bool check_name(const char *name, wf_error *err)
{
    if (!wf_check_plugin_name(name, "name", err) || strlen(name) > LONGEST_NAME)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "a plugin's name is a lower-case letter and then up to %d of those, "
                          "digits and underscores, such as my_ops; its folder is made here",
                          LONGEST_NAME - 1);
    if (is_meson_target(name))
        return wf_fail(err, "meson cannot build anything called '%s'; choose another name", name);
    const wf_plugin *other = wf_plugin_named(name);
    return !other || wf_fail(err, "the name '%s' is taken by the plugin %s; choose another", name,
                             other->path);
}

static bool write_skeleton(const char *name, wf_error *err)
{
    if (!check_name(name, err))
        return false;
    if (mkdir(name, 0777) != 0)
        return errno == EEXIST
                   ? wf_fail(err, "'%s' exists already; remove it, or choose another name", name)
                   : wf_fail(err, "cannot make the folder '%s': %s", name, strerror(errno));
    int written = 0;
    while (written < WF_COUNT(skeleton) && write_file(name, written, err))
        written++;
    if (written < WF_COUNT(skeleton)) {
        while (written-- > 0)
            unlink(path_of_file(name, written).text);
        rmdir(name);
        return false;
    }
    wf_text out = {0};
    wf_text_add(&out, "wrote %s, %s and %s\n", path_of_file(name, 0).text,
                path_of_file(name, 1).text, path_of_file(name, 2).text);
    wf_text_add(&out, "build and test:  cd %s && meson setup build && meson test -C build\n", name);
    wf_text_add(&out, "then use it:     weft --plugin build/%s.so\n", name);
    return wf_print(&out, err);
}

/* Checks */

/* In a state of its own, so that the prompt's names stay as they are. */
static void judge_example(wf_session *session, const wf_plugin_op *op, wf_verdict *verdict)
{
    lua_State *prompt = session->lua;
    lua_State *L = wf_lua_open(session, &verdict->fault);
    const wf_lua_chunk chunk = {.name = "example", .code = op->form.example};
    if (L)
        wf_lua_run_chunk(L, &chunk, &verdict->fault);
    wf_lua_close(L);
    session->lua = prompt;
}

/* Returns how many are faults. */
static int add_verdicts(wf_text *out, const wf_plugin_row *row, const wf_verdicts *verdicts)
{
    int faults = 0;
    wf_text_add(out, "%s %s\n", row->registry->what, row->name);
    for (const wf_verdict *v = verdicts->items; v < verdicts->items + verdicts->count; v++) {
        const bool wrong = v->fault.status != WF_OK;
        wf_text_add(out, "  %-9s %s", v->what, wrong ? "WRONG: " : v->lacking ? "not given" : "ok");
        wf_text_add_inline(out, wrong ? v->fault.message : "");
        wf_text_add(out, "\n");
        faults += wrong;
    }
    return faults;
}

static int check_plugin(wf_session *session, const wf_plugin *plugin, wf_text *out)
{
    int faults = 0;
    const int64_t start = out->length;
    for (int64_t i = 0; i < plugin->rows.count; i++) {
        const wf_plugin_row *row = &plugin->rows.items[i];
        wf_verdicts verdicts;
        wf_plugin_check_row(row, &verdicts);
        if (verdicts.count > 0 && row->registry == wf_ops())
            judge_example(session, row->row, wf_verdict_add(&verdicts, "example"));
        if (verdicts.count > 0)
            faults += add_verdicts(out, row, &verdicts);
    }
    if (out->length == start)
        wf_text_add(out, "%s loads, and has no op or distribution to check\n", plugin->name);
    return faults;
}

static bool check(wf_session *session, const char *path, wf_error *err)
{
    const wf_plugin *named = wf_plugin_named(path);
    json_t *rows = json_array();
    bool ok = rows ? wf_session_load_plugins(session, named ? named->path : path, rows, err)
                   : wf_fail(err, "out of memory");
    int faults = 0;
    for (size_t i = 0; ok && i < json_array_size(rows); i++) {
        wf_text out = {0};
        const char *name = wf_json_string(json_array_get(rows, i), "name");
        faults += check_plugin(session, wf_plugin_named(name), &out);
        ok = wf_print(&out, err);
    }
    json_decref(rows);
    return ok && (faults == 0 ||
                  wf_fail(err, "'%s' fails %d check%s", path, faults, faults == 1 ? "" : "s"));
}

static bool plugin(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const char *action = wf_argument_text(arguments, "new|check");
    const char *subject = wf_argument_text(arguments, "NAME|FILE");
    if (wf_same(action, "new"))
        return write_skeleton(subject, err);
    if (wf_same(action, "check"))
        return check(session, subject, err);
    return wf_fail_as(err, WF_BAD_USAGE,
                      "expected `plugin new NAME` or `plugin check FILE`, but got '%s'", action);
}

const wf_command wf_command_plugin = {
    .name = "plugin",
    .help = "start a plugin of your own, or check one",
    .details = "`new NAME` makes the folder NAME, with a distribution and an op in C, a meson\n"
               "file and a test.\n\n"
               "`check FILE` loads a plugin, and holds each op's gradient against finite\n"
               "differences, its sharding rule against one device, and float32 against float64.\n"
               "It does the same for a distribution's density, and holds that and its other\n"
               "formulas against its draws. It fails if anything is wrong.",
    .example = "plugin check sparsemax",
    .parameters =
        {
            {"new|check", WF_ARG_TEXT, .help = "what to do", .required = true},
            {"NAME|FILE", WF_ARG_PATH,
             .help = "the name of the new plugin; or the file to check, or a loaded plugin's name",
             .required = true},
        },
    .run = plugin,
};
