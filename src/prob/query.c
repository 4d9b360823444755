#include "src/prob/query.h"

#include "src/base/system.h"
#include "src/graph/build.h"
#include "src/prob/question.h"
#include "src/prob/walk.h"

/* Draws of a restricted variable: enough for most bounds, and then enough for a tail of 1%. */
enum { FEW_TRIES = 32, MANY_TRIES = 2048 };

/* Sampling */

/* Copies one draw of each value into its row of a tensor of them all. */
static bool stack(const wf_bundle *one, int64_t draw, const wf_shape *draws, wf_bundle *all,
                  wf_error *err)
{
    for (int64_t i = 0; i < one->count; i++) {
        const wf_named_tensor *item = &one->items[i];
        if (draw == 0) {
            const wf_shape *each = wf_tensor_shape(item->tensor);
            wf_shape shape = *draws;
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
                 stack(&one, i, WF_SHAPE({"draw", sampling->draws}), drawn, err);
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

/* The first dimensions of a value, as long as they are "chain" or "draw" and not its variable's. */
static wf_shape draw_dims(const wf_joint *joint, const wf_named_tensor *value)
{
    const wf_component *variable = wf_joint_find(joint, value->name);
    const wf_shape *shape = wf_tensor_shape(value->tensor);
    wf_shape dims = {0};
    for (; variable && dims.rank < shape->rank; dims.rank++) {
        const wf_dim dim = shape->dims[dims.rank];
        if (!wf_names_has(WF_NAMES("chain", "draw"), dim.name) ||
            wf_shape_find(&variable->value->shape, dim.name) >= 0)
            break;
        dims.dims[dims.rank] = dim;
    }
    return dims;
}

static bool find_draws(const wf_joint *joint, const wf_bundle *values, wf_shape *draws,
                       wf_error *err)
{
    *draws = (wf_shape){0};
    const char *first = NULL;
    for (int64_t i = 0; values && i < values->count; i++) {
        const wf_shape dims = draw_dims(joint, &values->items[i]);
        if (dims.rank == 0)
            continue;
        if (wf_shape_count(&dims) == 0)
            return wf_fail(err, "'%s' has no draws", values->items[i].name);
        if (first && !wf_shape_equal(&dims, draws))
            return wf_fail(err, "'%s' has the draws %s, but '%s' has %s; they must be the same",
                           first, wf_shape_text(draws).text, values->items[i].name,
                           wf_shape_text(&dims).text);
        first = values->items[i].name;
        *draws = dims;
    }
    return true;
}

/* One draw of each value. One that has no draws serves for all. */
static bool take_draw(const wf_joint *joint, const wf_bundle *values, int64_t draw, wf_bundle *one,
                      wf_error *err)
{
    bool ok = true;
    for (int64_t i = 0; ok && i < values->count; i++) {
        wf_tensor *all = values->items[i].tensor;
        const wf_shape dims = draw_dims(joint, &values->items[i]);
        const wf_shape shape = wf_shape_minus(wf_tensor_shape(all), &dims);
        const int64_t offset = draw * (wf_tensor_bytes(all) / wf_shape_count(&dims));
        wf_tensor *t = dims.rank == 0
                           ? wf_tensor_ref(all)
                           : wf_tensor_new(wf_tensor_dtype(all), &shape,
                                           (const char *)wf_tensor_data(all) + offset, err);
        ok = t && wf_bundle_put(one, values->items[i].name, t, err);
        wf_tensor_unref(t);
    }
    return ok;
}

static bool ask_each_draw(const wf_joint *joint, const wf_bundle *values, const wf_shape *draws,
                          const wf_query_options *options, exporter *export, wf_bundle *answer,
                          wf_error *err)
{
    wf_question question;
    wf_walked walked;
    wf_bundle one = {0};
    wf_bundle results = {0};
    bool ok = wf_question_open(&question, joint, options, err) &&
              take_draw(joint, values, 0, &one, err) &&
              wf_question_walk(&question, joint, &one, 0, &walked, err);
    if (ok)
        export(question.g, &walked, &one);
    for (int64_t i = 0; ok && i < wf_shape_count(draws); i++) {
        if (wf_interrupt_requested())
            ok = wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        else
            ok = take_draw(joint, values, i, &one, err) &&
                 wf_joint_check_values(joint, &one, false, err) &&
                 wf_question_refeed(&question, &one, err) &&
                 wf_question_ask(&question, (wf_key){0}, &results, err) &&
                 stack(&results, i, draws, answer, err);
    }
    wf_bundle_clear(&results);
    wf_bundle_clear(&one);
    wf_question_close(&question);
    return ok;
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

static bool ask_all_draws(const wf_joint *joint, const wf_bundle *values,
                          const wf_query_options *options, exporter *export, wf_bundle *answer,
                          wf_error *err)
{
    wf_shape draws;
    if (!find_draws(joint, values, &draws, err))
        return false;
    return draws.rank ? ask_each_draw(joint, values, &draws, options, export, answer, err)
                      : ask(joint, values, options, export, false, answer, err);
}

bool wf_joint_log_probs(const wf_joint *joint, const wf_bundle *values,
                        const wf_query_options *options, wf_bundle *total, wf_error *err)
{
    return ask_all_draws(joint, values, options, export_total, total, err);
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
    return ask_all_draws(joint, values, options, export_parts, parts, err);
}

bool wf_joint_local_parts(const wf_joint *joint, const wf_bundle *values,
                          const wf_query_options *options, wf_bundle *parts, wf_error *err)
{
    return ask(joint, values, options, export_parts, true, parts, err);
}

bool wf_joint_grad(const wf_joint *joint, const wf_bundle *values, const wf_query_options *options,
                   wf_bundle *gradients, wf_error *err)
{
    return ask_all_draws(joint, values, options, export_grad, gradients, err);
}

bool wf_joint_arguments(const wf_joint *joint, const wf_bundle *values,
                        const wf_query_options *options, wf_bundle *arguments, wf_error *err)
{
    return ask(joint, values, options, export_arguments, false, arguments, err);
}
