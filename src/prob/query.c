#include "src/prob/query.h"

#include "src/base/system.h"
#include "src/graph/build.h"
#include "src/prob/question.h"
#include "src/prob/walk.h"

/* Draws of a restricted variable: enough for most bounds, and then enough for a tail of 1%. */
enum { FEW_TRIES = 32, MANY_TRIES = 2048 };

/* Sampling */

/* Copies one draw of each value into its row of a tensor of them all. */
static bool stack(const wf_bundle *one, int64_t draw, int64_t draws, wf_bundle *all, wf_error *err)
{
    for (int64_t i = 0; i < one->count; i++) {
        const wf_named_tensor *item = &one->items[i];
        if (draw == 0) {
            const wf_shape *each = wf_tensor_shape(item->tensor);
            wf_shape shape = {1, {{"draw", draws}}};
            if (!wf_shape_extend(&shape, each, err))
                return false;
            wf_tensor *rows = wf_tensor_new(wf_tensor_dtype(item->tensor), &shape, NULL, err);
            const bool kept = rows && wf_bundle_put(all, item->name, rows, err);
            wf_tensor_unref(rows);
            if (!kept)
                return false;
        }
        const int64_t bytes = wf_tensor_bytes(item->tensor);
        char *data = wf_tensor_edit(wf_bundle_get(all, item->name));
        memcpy(data + draw * bytes, wf_tensor_data(item->tensor), (size_t)bytes);
    }
    return true;
}

static bool ask_draws(wf_question *question, const wf_sampling *sampling, wf_bundle *drawn,
                      wf_error *err)
{
    if (sampling->draws == 0)
        return wf_question_ask(question, (wf_key){sampling->seed, 0}, drawn, err);
    wf_bundle one = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < sampling->draws; i++) {
        if (wf_interrupt_requested())
            ok = wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        else
            ok = wf_question_ask(question, (wf_key){sampling->seed, (uint64_t)i}, &one, err) &&
                 stack(&one, i, sampling->draws, drawn, err);
    }
    wf_bundle_clear(&one);
    return ok;
}

static bool sample(const wf_joint *joint, const wf_bundle *values, const wf_sampling *sampling,
                   const wf_query_options *options, int tries, wf_bundle *drawn, wf_error *err)
{
    wf_question question;
    wf_walked walked = {0};
    bool ok = wf_question_open(&question, joint, options, err) &&
              wf_question_walk(&question, joint, values, tries, &walked, err);
    for (int i = 0; ok && i < walked.count; i++) {
        const wf_component *component = &walked.items[i];
        if (component->role == WF_COMPONENT_VARIABLE ||
            (component->role == WF_COMPONENT_DERIVED && sampling->derived))
            wf_graph_export(question.g, component->name, component->value);
    }
    ok = ok && ask_draws(&question, sampling, drawn, err);
    wf_question_close(&question);
    return ok;
}

bool wf_joint_has_restrictions(const wf_joint *joint)
{
    int count;
    const wf_component *components = wf_joint_components(joint, &count);
    for (int i = 0; i < count; i++)
        if (components[i].role == WF_COMPONENT_VARIABLE &&
            wf_dist_is_restricted(&components[i].dist))
            return true;
    return false;
}

bool wf_joint_sample(const wf_joint *joint, const wf_bundle *values, const wf_sampling *sampling,
                     const wf_query_options *options, wf_bundle *drawn, wf_error *err)
{
    if (sample(joint, values, sampling, options, FEW_TRIES, drawn, err))
        return true;
    return err->status != WF_INTERRUPTED && wf_joint_has_restrictions(joint) &&
           sample(joint, values, sampling, options, MANY_TRIES, drawn, err);
}

/* Densities */

static wf_value *total_of(wf_graph *g, const wf_walked *walked)
{
    wf_value *total = wf_scalar(g, 0);
    for (int i = 0; i < walked->count; i++)
        if (walked->items[i].role != WF_COMPONENT_DERIVED)
            total = wf_add(g, total, wf_sum(g, wf_component_terms(g, &walked->items[i]), NULL));
    return total;
}

typedef void exporter(wf_graph *g, const wf_walked *walked, const wf_bundle *values);

static void export_total(wf_graph *g, const wf_walked *walked, const wf_bundle *values)
{
    (void)values;
    wf_graph_export(g, WF_TOTAL, total_of(g, walked));
}

static void export_parts(wf_graph *g, const wf_walked *walked, const wf_bundle *values)
{
    (void)values;
    for (int i = 0; i < walked->count; i++)
        if (walked->items[i].role != WF_COMPONENT_DERIVED)
            wf_graph_export(g, walked->items[i].name,
                            wf_sum(g, wf_component_terms(g, &walked->items[i]), NULL));
}

static void export_grad(wf_graph *g, const wf_walked *walked, const wf_bundle *values)
{
    wf_export_gradients(g, total_of(g, walked), walked, values, "");
}

wf_phrase wf_argument_key(const char *variable, int operand)
{
    return wf_format("%s[%d]", variable, operand);
}

typedef struct {
    wf_graph *g;
    const char *variable;
    int count;
} argument_list;

static void export_argument(wf_value **operand, void *context)
{
    argument_list *list = context;
    wf_graph_export(list->g, wf_argument_key(list->variable, list->count++).text, *operand);
}

static void export_arguments(wf_graph *g, const wf_walked *walked, const wf_bundle *values)
{
    (void)values;
    for (int i = 0; i < walked->count; i++) {
        wf_dist dist = walked->items[i].dist;
        wf_dist_visit(g, &dist, export_argument, &(argument_list){g, walked->items[i].name});
    }
}

static bool ask(const wf_joint *joint, const wf_bundle *values, const wf_query_options *options,
                exporter *export, bool each_device, wf_bundle *answer, wf_error *err)
{
    wf_question question;
    wf_walked walked;
    bool ok = wf_question_open(&question, joint, options, err) &&
              wf_question_walk(&question, joint, values, 0, &walked, err);
    if (ok) {
        export(question.g, &walked, values);
        ok = each_device ? wf_question_ask_devices(&question, answer, err)
                         : wf_question_ask(&question, (wf_key){0}, answer, err);
    }
    wf_question_close(&question);
    return ok;
}

bool wf_joint_log_prob(const wf_joint *joint, const wf_bundle *values,
                       const wf_query_options *options, double *log_prob, wf_error *err)
{
    wf_bundle answer = {0};
    const bool ok = ask(joint, values, options, export_total, false, &answer, err);
    if (ok)
        *log_prob = wf_tensor_get(wf_bundle_get(&answer, WF_TOTAL), 0);
    wf_bundle_clear(&answer);
    return ok;
}

bool wf_joint_log_prob_parts(const wf_joint *joint, const wf_bundle *values,
                             const wf_query_options *options, wf_bundle *parts, wf_error *err)
{
    return ask(joint, values, options, export_parts, false, parts, err);
}

bool wf_joint_local_parts(const wf_joint *joint, const wf_bundle *values,
                          const wf_query_options *options, wf_bundle *parts, wf_error *err)
{
    return ask(joint, values, options, export_parts, true, parts, err);
}

bool wf_joint_grad(const wf_joint *joint, const wf_bundle *values, const wf_query_options *options,
                   wf_bundle *gradients, wf_error *err)
{
    return ask(joint, values, options, export_grad, false, gradients, err);
}

bool wf_joint_arguments(const wf_joint *joint, const wf_bundle *values,
                        const wf_query_options *options, wf_bundle *arguments, wf_error *err)
{
    return ask(joint, values, options, export_arguments, false, arguments, err);
}
