#include "ui/commands/decoding.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "src/base/system.h"
#include "src/models/saved.h"
#include "src/models/train.h"
#include "storage/catalog.h"
#include "ui/commands/export.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"

void wf_decode_job_clear(wf_decode_job *job)
{
    wf_decode_options_clear(&job->options);
    wf_lines_clear(&job->inputs);
    wf_lines_clear(&job->targets);
    free(job->hooks.items);
    wf_loaded_run_clear(&job->run);
    wf_text_model_clear(&job->model);
    wf_decoded_clear(&job->decoded);
    json_decref(job->summaries);
    *job = (wf_decode_job){0};
}

bool wf_decode_job_add_input(wf_decode_job *job, const char *text, wf_error *err)
{
    return wf_lines_add(&job->inputs, text, strlen(text), err);
}

bool wf_decode_job_add_hooks(wf_decode_job *job, const char *names, wf_error *err)
{
    job->hooks_named = true;
    for (const char *at = names; *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
        const wf_phrase name = wf_format("%.*s", (int)strcspn(at, ", "), at);
        const wf_decode_hook *hook = wf_registry_find(wf_decode_hooks(), name.text, err);
        if (!hook)
            err->status = WF_BAD_USAGE;
        if (!hook || !wf_list_add(&job->hooks, hook, err))
            return false;
    }
    return true;
}

/* Inputs */

static bool split_lines(const wf_text *text, int64_t most, wf_lines *lines, wf_error *err)
{
    const char *at = wf_text_string(text);
    while (*at && lines->count < most) {
        const size_t length = strcspn(at, "\n");
        if (!wf_lines_add(lines, at, length - (length > 0 && at[length - 1] == '\r'), err))
            return false;
        at += length + (at[length] == '\n');
    }
    return true;
}

static bool read_file(const char *path, wf_text *text, wf_error *err)
{
    wf_spool spool = {0};
    bool ok = wf_file_load(path, &spool, err);
    for (wf_passage rest = wf_spool_whole(&spool); ok && rest.size > 0;)
        ok = wf_passage_take(&rest, text, err);
    wf_spool_clear(&spool);
    return ok;
}

/* It stops at a zero byte, which is no text. */
static bool read_pipe(const char *path, wf_text *text, wf_error *err)
{
    FILE *file = fopen(path, "rbe");
    char piece[4096];
    bool is_text = true;
    while (file && is_text && !feof(file) && !ferror(file) && !text->failed) {
        const size_t count = fread(piece, 1, sizeof piece, file);
        is_text = !memchr(piece, '\0', count);
        wf_text_add_bytes(text, piece, (int64_t)count);
    }
    const int cause = text->failed ? ENOMEM : !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    return !cause || wf_fail_as(err, cause == EINTR ? WF_INTERRUPTED : WF_FAILED,
                                "cannot read '%s': %s", path, strerror(cause));
}

static bool read_lines(const char *path, int64_t most, wf_lines *lines, wf_error *err)
{
    struct stat status;
    const bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    wf_text text = {0};
    bool ok = (is_file ? read_file : read_pipe)(path, &text, err);
    if (ok && (int64_t)strlen(wf_text_string(&text)) < text.length)
        ok = wf_fail(err, "'%s' holds a zero byte; it must be text in UTF-8", path);
    ok = ok && split_lines(&text, most, lines, err);
    wf_text_clear(&text);
    return ok;
}

/* The lines of running text serve as prompts. */
static bool read_split(wf_decode_job *job, int64_t most, wf_error *err)
{
    wf_split split;
    if (!wf_split_parse(job->split, &split, err)) {
        err->status = WF_BAD_USAGE;
        return false;
    }
    wf_config *config = wf_train_config(&job->run.recipe, err);
    wf_dataset *data = config ? wf_saved_text(&job->run.recipe, config, err) : NULL;
    wf_lines *sources = job->plan.translates ? &job->inputs : &job->targets;
    wf_lines *targets = job->plan.translates ? &job->targets : &job->inputs;
    const bool ok = data && wf_dataset_read(data, split, most, sources, targets, err);
    job->split = wf_split_name(split);
    job->has_targets = job->plan.translates;
    wf_dataset_free(data);
    wf_config_free(config);
    return ok;
}

static bool read_reference(wf_decode_job *job, int64_t most, wf_error *err)
{
    job->has_targets = true;
    if (!read_lines(job->reference, most, &job->targets, err))
        return false;
    return job->targets.count == job->inputs.count ||
           wf_fail(err,
                   "'%s' has %" PRId64 " lines, but there are %" PRId64 " inputs; it needs one "
                   "for each",
                   job->reference, job->targets.count, job->inputs.count);
}

static bool read_inputs(wf_decode_job *job, wf_error *err)
{
    const int64_t most = job->plan.limit ? job->plan.limit : INT64_MAX;
    if (job->plan.limit && !job->from && !job->split)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "limit has no effect here: it counts the inputs of a file or a split");
    if (job->split && job->reference)
        return wf_fail_as(err, WF_BAD_USAGE, "a split has its own targets; give no reference");
    return (!job->from || read_lines(job->from, most, &job->inputs, err)) &&
           (!job->split || read_split(job, most, err)) &&
           (!job->reference || read_reference(job, most, err));
}

static bool choose_hooks(wf_decode_job *job, wf_error *err)
{
    const wf_registry *all = wf_decode_hooks();
    for (int i = 0; !job->hooks_named && i < all->count; i++) {
        const wf_decode_hook *hook = all->rows[i];
        const bool can_run = job->has_targets || !hook->needs_targets;
        if (hook->usual && can_run && !wf_list_add(&job->hooks, hook, err))
            return false;
    }
    for (int64_t i = 0; i < job->hooks.count; i++)
        if (job->hooks.items[i]->needs_targets && !job->has_targets)
            return wf_fail_as(err, WF_BAD_USAGE,
                              "the hook %s needs targets; give a reference file, or decode a split "
                              "of pairs",
                              job->hooks.items[i]->name);
    return true;
}

bool wf_session_open_decoding(wf_session *session, int64_t id, wf_decode_job *job, wf_error *err)
{
    job->id = id;
    job->summaries = json_object();
    if ((job->to && !wf_session_check_target(session, job->to, err)) ||
        !wf_session_load(session, id, &job->run, err) ||
        !wf_text_model_open(&job->model, &job->run.recipe, err) ||
        !wf_plan_for_model(job->model.graph, job->model.vocab, &job->options, &job->plan, err) ||
        !read_inputs(job, err) || !choose_hooks(job, err))
        return false;
    const int64_t searches = wf_max_i64(job->inputs.count, 1) * job->plan.outputs;
    const bool ok = wf_text_model_place(&job->model, &job->run.recipe, &job->run.checkpoint,
                                        job->mesh, job->layout, searches, err);
    wf_bundle_clear(&job->run.checkpoint);
    return ok;
}

wf_decoding wf_decode_job_describe(const wf_decode_job *job)
{
    return (wf_decoding){
        .engine = job->model.engine,
        .model = job->model.graph,
        .vocab = job->model.vocab,
        .plan = job->plan,
        .inputs = (const char *const *)job->inputs.items,
        .count = job->inputs.count,
    };
}

/* Results */

void wf_decode_job_add_text(const wf_decode_job *job, int64_t input, int64_t rank, wf_text *out)
{
    const wf_text *text = &job->decoded.outputs[input].items[rank].text;
    if (!job->plan.translates && !job->plan.ids)
        wf_text_add(out, "%s", job->inputs.items[input]);
    wf_text_add_bytes(out, wf_text_string(text), text->length);
}

void wf_decode_job_add_lines(const wf_decode_job *job, wf_text *out)
{
    for (int64_t i = 0; i < job->decoded.count; i++) {
        const wf_outputs *outputs = &job->decoded.outputs[i];
        for (int64_t rank = 0; rank < outputs->count; rank++) {
            wf_text text = {0};
            wf_decode_job_add_text(job, i, rank, &text);
            wf_text_add_line(out, wf_text_string(&text), text.length);
            wf_text_clear(&text);
            if (job->plan.scores)
                wf_text_add(out, "\t%.2f", outputs->items[rank].score);
            wf_text_add(out, "%s", rank + 1 < outputs->count ? "\t" : "\n");
        }
    }
}

void wf_decode_job_add_summary(const wf_decode_job *job, wf_text *out)
{
    const int64_t count = job->decoded.count;
    wf_text_add(out, "%s %s in %s", wf_format_count(count).text, count == 1 ? "text" : "texts",
                wf_format_seconds(job->seconds).text);
    if (job->decoded.tokens > 0 && job->seconds > 0)
        wf_text_add(out, " (%s tokens/s)",
                    wf_format_count((int64_t)((double)job->decoded.tokens / job->seconds)).text);
    for (void *at = json_object_iter(job->summaries); at;
         at = json_object_iter_next(job->summaries, at))
        wf_text_add(out, "  %s %.2f", json_object_iter_key(at),
                    json_number_value(json_object_iter_value(at)));
}

static json_t *input_json(const wf_decode_job *job, int64_t i)
{
    json_t *outputs = json_array();
    for (int64_t rank = 0; rank < job->decoded.outputs[i].count; rank++) {
        const wf_output *output = &job->decoded.outputs[i].items[rank];
        json_t *text = wf_json_text(wf_text_string(&output->text), output->text.length);
        json_array_append_new(outputs,
                              json_pack("{s:o, s:f}", "text", text, "score", output->score));
    }
    const char *input = job->inputs.items[i];
    const char *target = job->has_targets ? job->targets.items[i] : NULL;
    return json_pack("{s:o, s:o, s:o*}", "input", wf_json_text(input, (int64_t)strlen(input)),
                     "outputs", outputs, "target",
                     target ? wf_json_text(target, (int64_t)strlen(target)) : NULL);
}

json_t *wf_decode_job_json(const wf_decode_job *job)
{
    json_t *results = json_array();
    for (int64_t i = 0; i < job->decoded.count; i++) {
        if (json_array_append_new(results, input_json(job, i)) != 0) {
            json_decref(results);
            return NULL;
        }
    }
    return json_pack("{s:I, s:I, s:O, s:o}", "run", (json_int_t)job->id, "step",
                     (json_int_t)job->run.step, "summaries", job->summaries, "results", results);
}

static bool write_file(const wf_decode_job *job, wf_error *err)
{
    wf_text lines = {0};
    if (!job->json)
        wf_decode_job_add_lines(job, &lines);
    char *text =
        job->json ? wf_json_file_text(wf_decode_job_json(job), err) : wf_text_take(&lines, err);
    const bool ok = text && wf_write_file(job->to, text, strlen(text), err);
    free(text);
    return ok;
}

/* The score is the result, so a store that cannot take it is only a warning. */
bool wf_session_summarize_decoding(wf_session *session, wf_decode_job *job, const char *name,
                                   double value, wf_error *err)
{
    if (!wf_json_put(job->summaries, name, json_real(value)))
        return wf_fail(err, "the hook's %s is %g, but must be a finite number", name, value);
    if (job->plan.limit || (!job->from && !job->split))
        return true;
    const wf_phrase metric =
        job->split ? wf_format("decode_%s/%s", job->split, name) : wf_format("decode/%s", name);
    wf_error failure = {0};
    if (!wf_store_log_at(session->store, job->id, metric.text, job->run.step, value, &failure))
        wf_watcher_note(wf_terminal_notes(), true, "%s was not logged: %s", metric.text,
                        failure.message);
    return true;
}

static bool run_hooks(wf_session *session, wf_decode_job *job, wf_error *err)
{
    const int64_t count = job->decoded.count;
    const char **outputs = wf_alloc_array(count, sizeof *outputs, err);
    for (int64_t i = 0; outputs && i < count; i++)
        outputs[i] = wf_text_string(&job->decoded.outputs[i].items[0].text);
    const wf_predictions predictions = {
        (const char *const *)job->inputs.items,
        outputs,
        job->has_targets ? (const char *const *)job->targets.items : NULL,
        count,
    };
    bool ok = outputs != NULL;
    for (int64_t i = 0; ok && count > 0 && i < job->hooks.count; i++) {
        double value;
        ok = job->hooks.items[i]->measure(&predictions, &value, err) &&
             wf_session_summarize_decoding(session, job, job->hooks.items[i]->name, value, err);
    }
    free(outputs);
    return ok;
}

bool wf_session_decode(wf_session *session, wf_decode_job *job, wf_error *err)
{
    wf_meter meter = {0};
    const wf_watcher watcher = wf_meter_watcher(&meter);
    wf_decoding decoding = wf_decode_job_describe(job);
    decoding.watcher = job->from || job->split ? &watcher : wf_terminal_notes();
    const double start = wf_seconds();
    const bool ok = wf_decode(&decoding, &job->decoded, err);
    job->seconds = wf_seconds() - start;
    wf_meter_finish(&meter);
    return ok && run_hooks(session, job, err) && (!job->to || write_file(job, err));
}
