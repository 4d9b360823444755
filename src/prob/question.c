#include "src/prob/question.h"

#include <stdlib.h>

#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/prob/reversible.h"
#include "src/prob/walk.h"
#include "src/run/run.h"

bool wf_question_open(wf_question *question, const wf_joint *joint, const wf_query_options *options,
                      wf_error *err)
{
    *question = (wf_question){.watcher = options->watcher};
    if (!wf_joint_sharding(joint, options->mesh, options->layout, &question->sharding, err))
        return false;
    question->g = wf_graph_new(wf_graph_real(wf_joint_graph(joint)), err);
    return question->g != NULL;
}

void wf_question_close(wf_question *question)
{
    wf_engine_free(question->engine);
    wf_graph_free(question->g);
    wf_bundle_clear(&question->feeds);
    wf_checks_clear(&question->checks);
    wf_arena_clear(&question->memory);
}

/* Walking */

typedef struct {
    wf_question *question;
    const wf_bundle *values;
    int tries;
} source;

static wf_tensor *value_of(const wf_component *variable, const wf_bundle *values)
{
    wf_tensor *value = wf_bundle_get(values, variable->name);
    return value ? value : variable->given;
}

static wf_phrase feed_name(const wf_question *question, const char *variable)
{
    return wf_format("%s[%d]", variable, question->walks);
}

bool wf_question_refeed(wf_question *question, const wf_bundle *values, wf_error *err)
{
    for (int64_t i = 0; i < values->count; i++)
        if (!wf_bundle_put(&question->feeds, feed_name(question, values->items[i].name).text,
                           values->items[i].tensor, err))
            return false;
    return true;
}

static wf_value *feed_or_draw(wf_graph *g, const wf_component *variable, void *context)
{
    const source *from = context;
    wf_question *question = from->question;
    wf_checks_add_arguments(g, &question->checks, variable->name, &variable->dist);
    wf_tensor *value = value_of(variable, from->values);
    if (!value)
        return wf_checked_draw(g, &question->checks, variable->name, &variable->dist, from->tries);
    const wf_phrase name = feed_name(question, variable->name);
    wf_error err;
    if (!wf_bundle_put(&question->feeds, name.text, value, &err))
        return wf_graph_fail(g, "%s", err.message);
    wf_value *input = wf_input(g, name.text, wf_tensor_dtype(value), wf_tensor_shape(value));
    return wf_component_fit(g, variable, input);
}

static bool check_complete(const wf_joint *joint, const wf_bundle *values, wf_error *err)
{
    int count;
    const wf_component *components = wf_joint_components(joint, &count);
    int missing = 0;
    for (int i = 0; i < count; i++) {
        if (components[i].role != WF_COMPONENT_VARIABLE || value_of(&components[i], values))
            continue;
        if (missing++ == 0)
            wf_error_set(err, WF_FAILED, "every variable needs a value, but there is none for");
        wf_error_append(err, "%s '%s'", missing > 1 ? "," : "", components[i].name);
    }
    return missing == 0;
}

bool wf_question_walk(wf_question *question, const wf_joint *joint, const wf_bundle *values,
                      int tries, wf_walked *walked, wf_error *err)
{
    if (!wf_joint_check_values(joint, values, false, err) ||
        (tries == 0 && !check_complete(joint, values, err)))
        return false;
    question->walks++;
    source from = {question, values, tries};
    wf_component *items =
        wf_joint_walk(joint, question->g, feed_or_draw, &from, &walked->count, err);
    walked->items =
        items ? wf_arena_copy(&question->memory, items, walked->count, sizeof *items, err) : NULL;
    free(items);
    return walked->items != NULL;
}

static bool has_gradient(const wf_component *component, const wf_bundle *values)
{
    return wf_bundle_get(values, component->name) && !wf_dist_is_discrete(&component->dist);
}

void wf_export_gradients(wf_graph *g, wf_value *total, const wf_walked *walked,
                         const wf_bundle *values, const char *prefix)
{
    wf_error err;
    wf_value **targets = wf_alloc_array(2 * (int64_t)walked->count, sizeof *targets, &err);
    if (!targets) {
        wf_graph_fail(g, "%s", err.message);
        return;
    }
    wf_value **gradients = targets + walked->count;
    int count = 0;
    for (int i = 0; i < walked->count; i++)
        if (has_gradient(&walked->items[i], values))
            targets[count++] = walked->items[i].value;
    wf_gradients(g, &total, NULL, 1, targets, count, gradients);
    count = 0;
    for (int i = 0; i < walked->count; i++)
        if (has_gradient(&walked->items[i], values))
            wf_graph_export(g, wf_format("%s%s", prefix, walked->items[i].name).text,
                            gradients[count++]);
    free(targets);
}

/* Asking. The program's outputs are the exports, and then the count of failed checks. */

static bool load(wf_question *question, wf_output_form form, wf_error *err)
{
    int count;
    const wf_export *exports = wf_graph_exports(question->g, &count);
    wf_value **outputs = wf_arena_alloc(&question->memory, count + 1, sizeof *outputs, err);
    if (!outputs)
        return false;
    for (int i = 0; i < count; i++)
        outputs[i] = exports[i].value;
    outputs[count] = wf_checks_violations(question->g, &question->checks);
    wf_refuse_variables(question->g);
    const wf_request request = {question->g, outputs, count + 1, form};
    question->engine = wf_engine_new(&question->sharding, 1, err);
    question->executable =
        question->engine ? wf_engine_load(question->engine, &request, err) : NULL;
    for (int i = 0; question->executable && wf_executable_warning(question->executable, i); i++)
        wf_watcher_note(question->watcher, true, "%s",
                        wf_executable_warning(question->executable, i));
    return question->executable != NULL;
}

static bool any_nonzero(const wf_tensor *t)
{
    for (int64_t i = 0; i < wf_tensor_count(t); i++)
        if (wf_tensor_get(t, i) != 0)
            return true;
    return false;
}

/* Checks and hands over the results if they were `computed`, and frees them either way. */
static bool deliver(wf_question *question, bool computed, wf_tensor **results, wf_key key,
                    wf_bundle *answer, wf_error *err)
{
    int count;
    const wf_export *exports = wf_graph_exports(question->g, &count);
    bool ok = computed;
    if (ok && any_nonzero(results[count]))
        ok = wf_checks_verify(question->g, &question->checks, &question->feeds, key, err);
    for (int i = 0; ok && i < count; i++)
        ok = wf_bundle_put(answer, exports[i].name, results[i], err);
    for (int i = 0; i <= count; i++)
        wf_tensor_unref(results[i]);
    free(results);
    return ok;
}

static int output_count(const wf_question *question)
{
    int count;
    wf_graph_exports(question->g, &count);
    return count + 1;
}

bool wf_question_ask(wf_question *question, wf_key key, wf_bundle *answer, wf_error *err)
{
    if (!question->executable && !load(question, WF_OUTPUTS_SPLIT, err))
        return false;
    wf_tensor **results = wf_alloc_array(output_count(question), sizeof *results, err);
    if (!results)
        return false;
    const bool computed =
        wf_engine_call(question->engine, question->executable, &question->feeds, key, results, err);
    return deliver(question, computed, results, key, answer, err);
}

typedef struct {
    const wf_question *question;
    wf_tensor **results;
} poll;

static bool report_terms(wf_device *device, void *context, wf_error *err)
{
    const poll *asked = context;
    const wf_executable *executable = asked->question->executable;
    const wf_bundle *feeds = &asked->question->feeds;
    for (int64_t i = 0; i < feeds->count; i++)
        wf_device_feed(device, executable, wf_executable_input(executable, feeds->items[i].name),
                       wf_tensor_data(feeds->items[i].tensor));
    if (!wf_device_call(device, executable, (wf_key){0}, err))
        return false;
    for (int i = 0; i < output_count(asked->question); i++) {
        const wf_view *term = wf_device_output(device, executable, i);
        double *terms = wf_tensor_edit(asked->results[i]);
        terms[wf_device_index(device)] = wf_element_get(term->dtype, term->data, 0);
    }
    return true;
}

bool wf_question_ask_devices(wf_question *question, wf_bundle *answer, wf_error *err)
{
    if (!load(question, WF_OUTPUTS_UNREDUCED, err))
        return false;
    wf_tensor **results = wf_alloc_array(output_count(question), sizeof *results, err);
    if (!results)
        return false;
    bool ok = true;
    for (int i = 0; ok && i < output_count(question); i++) {
        results[i] = wf_tensor_new(WF_FLOAT64, &question->sharding.mesh, NULL, err);
        ok = results[i] != NULL;
    }
    ok = ok && wf_engine_run(question->engine, report_terms, &(poll){question, results}, err);
    return deliver(question, ok, results, (wf_key){0}, answer, err);
}
