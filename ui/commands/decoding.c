#include "ui/commands/decoding.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "storage/catalog.h"
#include "ui/commands/model_commands.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"

void wf_decode_job_clear(wf_decode_job *job)
{
    wf_decode_options_clear(&job->options);
    wf_lines_clear(&job->inputs);
    wf_lines_clear(&job->targets);
    wf_lines_clear(&job->written);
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
    const wf_model_commands *model = wf_model_commands_of(session, id);
    if (model == &wf_network_commands)
        return wf_refuse_to_decode_network(session, id, err);
    if (model == &wf_frame_commands)
        return wf_fail(err,
                       "run %" PRId64 " predicts frames, and writes no text; continue a clip with "
                       "run:predict(clip), or its held-out ones with: %s",
                       id, wf_session_advice(session, "decode %" PRId64, id).text);
    job->id = id;
    job->summaries = json_object();
    wf_decode_options_warn(&job->options, wf_terminal_notes());
    if (!wf_session_load_model(session, id, &job->run, err) ||
        !wf_text_model_open(&job->model, &job->run.recipe, err) ||
        !wf_plan_for_model(job->model.graph, job->model.vocab, &job->options, &job->plan, err) ||
        !wf_decode_job_read(job, err) || !wf_decode_job_name_files(session, job, err) ||
        !choose_hooks(job, err))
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

/* The score is the result, so a store that cannot take it is only a warning. */
bool wf_session_summarize_decoding(wf_session *session, wf_decode_job *job, const char *name,
                                   double value, wf_error *err)
{
    if (!wf_json_put(job->summaries, name, json_real(value)))
        return wf_fail(err, "the hook's %s is %g, but must be a finite number", name, value);
    if (job->plan.limit || job->plan.files.shards > 1 || (!job->from && !job->split))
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
    wf_predictions predictions = {
        (const char *const *)job->inputs.items,
        outputs,
        job->has_targets ? (const char *const *)job->targets.items : NULL,
        count,
    };
    bool ok = outputs != NULL;
    for (int64_t i = 0; ok && count > 0 && i < job->hooks.count; i++) {
        double value;
        predictions.context = job->hooks.items[i]->context;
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
    return ok && run_hooks(session, job, err) && (!job->to || wf_decode_job_write(job, err));
}
