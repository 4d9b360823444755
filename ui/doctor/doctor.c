/* `weft doctor`: the table of what weft needs from a machine, and the report on it. */
#include "src/base/system.h"
#include "src/plugins/load.h"
#include "storage/check.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"
#include "ui/doctor/trials.h"

wf_health wf_trial_failed(wf_text *found, const wf_error *err, wf_health health)
{
    wf_text_add(found, "%s", err->message);
    return health;
}

static wf_health try_plugins(wf_session *session, wf_text *found, const char **cost)
{
    (void)session;
    (void)cost;
    wf_error err = {0};
    if (!wf_plugins_load_bundled(&err)) /* Those that are loaded are only found again. */
        return wf_trial_failed(found, &err, WF_PART_BROKEN);
    wf_text_add(found, "loaded");
    for (int i = 0; i < wf_plugin_count(); i++)
        wf_text_add(found, "%s %s", i ? "," : "", wf_plugin_at(i)->name);
    return WF_PART_OK;
}

static wf_health try_store(wf_session *session, wf_text *found, const char **cost)
{
    (void)cost;
    wf_error err = {0};
    if (!wf_store_try(session->store, &err))
        return wf_trial_failed(found, &err, WF_PART_BROKEN);
    wf_text_add(found, "'%s' can be written", wf_store_path(session->store));
    return WF_PART_OK;
}

typedef struct {
    const char *name;
    wf_trial *trial;
    const char *cost;
    const char *remedy;
} part;

static const part parts[] = {
    {"kernels", wf_try_kernels, "no result can be trusted",
     "choose another set with $WEFT_KERNELS; 'weft --version' lists them"},
    {"blas", wf_try_blas, "matrix products are slower",
     "install OpenBLAS (Debian: libopenblas0-pthread)"},
    {"plugins", try_plugins, "their data sets, games, ops and distributions are not there",
     "build or install weft again"},
    {"store", try_store, "no run can be kept, so none starts",
     "work in a folder of your own on a local disk, or set $WEFT_DB to a file in one"},
    {"codecs", wf_try_codecs, "videos cannot be read or written",
     "install FFmpeg's libraries in full (Debian: ffmpeg), in the version that weft was built for"},
    {"fonts", wf_try_fonts, "plots and films have no readable text",
     "install DejaVu (Debian: fonts-dejavu-core)"},
    {"display", wf_try_display, "no windows; plots go to the terminal or to files",
     "run weft on a desktop, or connect with ssh -X; where there is none, unset $DISPLAY"},
    {"mpi", wf_try_mpi, "a run stays in one process, where it can use every core",
     "install Open MPI (Debian: openmpi-bin), and put its mpirun first on the PATH"},
};

static const char *const health_names[] = {
    [WF_PART_OK] = "ok", [WF_PART_MISSING] = "missing", [WF_PART_BROKEN] = "broken"};

/* A new object, or NULL if memory ran out. */
static json_t *examine(wf_session *session, const part *p, wf_health *health)
{
    wf_text found = {0};
    const char *cost = p->cost;
    *health = p->trial(session, &found, &cost);
    const bool well = *health == WF_PART_OK;
    json_t *row = json_pack("{ss ss so ss? ss?}", "part", p->name, "status", health_names[*health],
                            "found", wf_json_optional(wf_text_string(&found)), "cost",
                            well ? NULL : cost, "remedy", well ? NULL : p->remedy);
    wf_text_clear(&found);
    return row;
}

static void add_line(wf_grid *grid, const json_t *row, const char *label, const char *key)
{
    if (!wf_json_string(row, key)[0])
        return;
    wf_grid_cell(grid, "%s", wf_json_string(row, "part"));
    wf_grid_cell(grid, "%s", label);
    wf_grid_cell(grid, "%s", wf_json_string(row, key));
}

static bool print_text(const json_t *rows, wf_error *err)
{
    wf_grid grid = wf_grid_of_terms();
    wf_grid_column(&grid, "", WF_LEFT);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        add_line(&grid, row, wf_json_string(row, "status"), "found");
        add_line(&grid, row, "  cost", "cost");
        add_line(&grid, row, "  remedy", "remedy");
    }
    wf_text out = {0};
    wf_grid_finish(&grid, "", &out);
    return wf_print(&out, err);
}

static bool check_name(const char *name, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < WF_COUNT(parts); i++) {
        if (wf_same(parts[i].name, name))
            return true;
        wf_suggestion_offer(&suggestion, parts[i].name);
    }
    wf_suggestion_fail(&suggestion, "part", err);
    err->status = WF_BAD_USAGE;
    return false;
}

/* Adds a row for the part that is named, or with NULL for each, and lists the broken ones. */
static bool examine_all(wf_session *session, const char *only, json_t *rows, wf_text *broken,
                        wf_error *err)
{
    for (int i = 0; i < WF_COUNT(parts); i++) {
        if (only && !wf_same(parts[i].name, only))
            continue;
        wf_health health = WF_PART_OK;
        if (json_array_append_new(rows, examine(session, &parts[i], &health)) != 0)
            return wf_fail(err, "out of memory");
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        if (health == WF_PART_BROKEN)
            wf_text_add(broken, "%s%s", broken->length ? ", " : "", parts[i].name);
    }
    return true;
}

static bool doctor(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const char *only = wf_argument_text(arguments, "PART");
    if (only && !check_name(only, err))
        return false;
    json_t *rows = json_array();
    wf_text broken = {0};
    bool ok = examine_all(session, only, rows, &broken, err);
    if (ok && wf_argument_given(arguments, "--json"))
        ok = wf_print_json(json_pack("{sb sO}", "ok", broken.length == 0, "parts", rows), err);
    else if (ok)
        ok = print_text(rows, err);
    ok = ok && (broken.length == 0 || wf_fail(err, "broken: %s", wf_text_string(&broken)));
    wf_text_clear(&broken);
    json_decref(rows);
    return ok;
}

const wf_command wf_command_doctor = {
    .name = "doctor",
    .help = "try what weft needs from this machine",
    .details = "It multiplies matrices, writes a store and each kind of video, draws text, opens\n"
               "a window and starts two ranks. For what does not work it gives the cost and the\n"
               "remedy. It fails if a part is broken, but not for one that weft can do without.",
    .example = "doctor",
    .parameters = {{"PART", WF_ARG_TEXT, NULL,
                    "only kernels, blas, plugins, store, codecs, fonts, display or mpi"},
                   WF_PARAMETER_JSON},
    .shell_only = true,
    .run = doctor,
};
