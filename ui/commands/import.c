/* Merging another store into this one. */
#include <inttypes.h>
#include <stdlib.h>

#include "storage/transfer.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"

static const struct {
    const char *key;
    const char *one;
    const char *many;
} kinds[WF_ADDITION_KINDS] = {
    [WF_ADDED_POINTS] = {"points", "logged point", "logged points"},
    [WF_ADDED_MEDIA] = {"media", "logged text or picture", "logged texts or pictures"},
    [WF_ADDED_TAGS] = {"tags", "tag", "tags"},
    [WF_ADDED_NOTES] = {"notes", "line of notes", "lines of notes"},
    [WF_ADDED_NAME] = {"name", "name", "names"},
};

static void add_count(wf_text *out, const char *verb, int64_t count, int kind, const char *ending)
{
    if (count > 0)
        wf_text_add(out, "  %s %" PRId64 " %s%s\n", verb, count,
                    count == 1 ? kinds[kind].one : kinds[kind].many, ending);
}

static bool print_lines(const wf_arrival_list *arrivals, wf_error *err)
{
    wf_text out = {0};
    for (const wf_arrival *run = arrivals->items; run < arrivals->items + arrivals->count; run++) {
        wf_text_add(&out, "its run %" PRId64 " %s run %" PRId64 "\n", run->from,
                    run->added ? "is now" : "was already here as", run->id);
        for (int i = 0; i < WF_ADDITION_KINDS; i++)
            add_count(&out, "merged", run->additions[i].merged, i, "");
        for (int i = 0; i < WF_ADDITION_KINDS; i++)
            add_count(&out, "conflict: left", run->additions[i].conflicts, i,
                      " in the file, and kept what is here");
    }
    return wf_print(&out, err);
}

/* NULL if memory runs out. */
static json_t *describe(const wf_arrival *run)
{
    json_t *merged = json_object();
    json_t *conflicts = json_object();
    int failures = 0;
    for (int i = 0; i < WF_ADDITION_KINDS; i++) {
        const wf_merge_count *count = &run->additions[i];
        failures |= json_object_set_new(merged, kinds[i].key, json_integer(count->merged));
        failures |= json_object_set_new(conflicts, kinds[i].key, json_integer(count->conflicts));
    }
    json_t *object =
        json_pack("{sI sI sb so so}", "from", (json_int_t)run->from, "id", (json_int_t)run->id,
                  "added", run->added, "merged", merged, "conflicts", conflicts);
    if (!failures)
        return object;
    json_decref(object);
    return NULL;
}

static bool print_json(const wf_arrival_list *arrivals, wf_error *err)
{
    json_t *list = json_array();
    int failures = 0;
    for (const wf_arrival *run = arrivals->items; run < arrivals->items + arrivals->count; run++)
        failures |= json_array_append_new(list, describe(run));
    if (!failures)
        return wf_print_json(list, err);
    json_decref(list);
    return wf_fail(err, "out of memory");
}

static bool import(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    wf_arrival_list arrivals = {0};
    const bool ok =
        wf_store_import(session->store, wf_argument_text(arguments, "FILE"), wf_check_stored_recipe,
                        &arrivals, err) &&
        (wf_argument_given(arguments, "--json") ? print_json : print_lines)(&arrivals, err);
    free(arrivals.items);
    return ok;
}

const wf_command wf_command_import = {
    .name = "import",
    .help = "add the runs of another store to this one",
    .details =
        "They get new ids, and keep their names and lineage. All arrive or none does. A run\n"
        "that is here already gains the logged values, tags and notes that it lacks. It is\n"
        "added again only if the file's copy has gone further, or another way.",
    .example = "import colleague.db",
    .parameters = {{"FILE", WF_ARG_PATH, NULL, "a store, such as export writes", .required = true},
                   WF_PARAMETER_JSON},
    .run = import,
};
