#include "storage/check.h"

#include <inttypes.h>

#include "ui/commands/output.h"
#include "ui/commands/rows.h"

/* "1 run", "2 runs" */
static wf_phrase counted(int64_t count, const char *noun)
{
    return wf_format("%s %s%s", wf_format_count(count).text, noun, count == 1 ? "" : "s");
}

static void add_faults(wf_text *out, const wf_findings *findings, int64_t run)
{
    for (int64_t i = 0; i < findings->faults.count; i++) {
        if (findings->faults.items[i].run != run)
            continue;
        if (run != 0)
            wf_text_add(out, "run %" PRId64 ": ", run);
        wf_text_add_inline(out, findings->faults.items[i].message);
        wf_text_add(out, "\n");
    }
}

static void add_contents(wf_text *out, const wf_checked_run *whole)
{
    wf_text_add(out, "%s, %s and %s", counted(whole->points, "point").text,
                counted(whole->checkpoints, "checkpoint").text,
                counted(whole->media, "media item").text);
}

static void add_damaged_run(wf_text *out, const wf_findings *findings, const wf_checked_run *run)
{
    add_faults(out, findings, run->id);
    wf_text_add(out, "  still whole: %s", run->recipe ? "the recipe, " : "");
    add_contents(out, run);
    if (run->recipe && run->checkpoints > 0)
        wf_text_add(out, "; it resumes from step %" PRId64, run->latest_checkpoint);
    wf_text_add(out, "\n");
}

static bool print_text(const wf_findings *findings, wf_error *err)
{
    wf_text out = {0};
    add_faults(&out, findings, 0);
    wf_checked_run sum = {0};
    int64_t whole = 0;
    for (int64_t i = 0; i < findings->runs.count; i++) {
        const wf_checked_run *run = &findings->runs.items[i];
        if (run->faults > 0) {
            add_damaged_run(&out, findings, run);
            continue;
        }
        whole++;
        sum.points += run->points;
        sum.checkpoints += run->checkpoints;
        sum.media += run->media;
    }
    if (whole > 0 || findings->faults.count == 0) {
        wf_text_add(&out, "%s: %s, with ", findings->faults.count > 0 ? "readable" : "ok",
                    counted(whole, whole < findings->runs.count ? "other run" : "run").text);
        add_contents(&out, &sum);
        wf_text_add(&out, "\n");
    }
    return wf_print(&out, err);
}

static bool print_json(const wf_findings *findings, wf_error *err)
{
    json_t *faults = json_array();
    json_t *runs = json_array();
    int failures = 0;
    for (int64_t i = 0; i < findings->faults.count; i++) {
        const wf_fault *fault = &findings->faults.items[i];
        failures += json_array_append_new(
            faults, json_pack("{soso}", "run", fault->run ? json_integer(fault->run) : json_null(),
                              "message", wf_json_optional(fault->message)));
    }
    for (int64_t i = 0; i < findings->runs.count; i++) {
        const wf_checked_run *run = &findings->runs.items[i];
        failures += json_array_append_new(
            runs, json_pack("{sIsIsbsIsIsI}", "id", (json_int_t)run->id, "faults",
                            (json_int_t)run->faults, "recipe", run->recipe, "points",
                            (json_int_t)run->points, "checkpoints", (json_int_t)run->checkpoints,
                            "media", (json_int_t)run->media));
    }
    json_t *report =
        json_pack("{sbsoso}", "ok", findings->faults.count == 0, "faults", faults, "whole", runs);
    if (failures == 0)
        return wf_print_json(report, err);
    json_decref(report);
    return wf_fail(err, "out of memory");
}

static bool check(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    wf_findings findings = {0};
    const bool as_json = wf_argument_given(arguments, "--json");
    const bool printed = wf_store_check(session->store, wf_check_stored_recipe, &findings, err) &&
                         (as_json ? print_json : print_text)(&findings, err);
    const int64_t faults = findings.faults.count;
    wf_findings_clear(&findings);
    return printed &&
           (faults == 0 || wf_fail(err, "the store '%s' has %s; keep a copy before you write to it",
                                   wf_store_path(session->store), counted(faults, "fault").text));
}

const wf_command wf_command_check = {
    .name = "check",
    .help = "verify the store",
    .details = "Reads all of the store: its pages, the references between its rows, the type of\n"
               "every value, every checksum, and each recipe with its graphs. It names each fault\n"
               "and what is still whole, and fails if there is one. It changes nothing.",
    .example = "check",
    .parameters = {WF_PARAMETER_JSON},
    .run = check,
};
