/* Draws as columns of numbers, for other programs to read. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/json.h"
#include "src/prob/checks.h"
#include "src/prob/draws.h"

const wf_sampler_figure wf_sampler_figures[WF_SAMPLER_FIGURES] = {
    [WF_LOG_PROB] = {"log_prob", "lp__"},           [WF_ACCEPT] = {"accept", "accept_stat__"},
    [WF_STEP_SIZE] = {"step_size", "stepsize__"},   [WF_DEPTH] = {"depth", "treedepth__"},
    [WF_LEAPFROGS] = {"leapfrogs", "n_leapfrog__"}, [WF_DIVERGENT] = {"divergent", "divergent__"},
    [WF_ENERGY] = {"energy", "energy__"},
};

void wf_draws_clear(wf_draws *draws)
{
    wf_bundle_clear(&draws->values);
    wf_bundle_clear(&draws->sampler);
    *draws = (wf_draws){0};
}

const double *wf_draws_figure(const wf_draws *draws, int figure)
{
    return wf_tensor_data(wf_bundle_get(&draws->sampler, wf_sampler_figures[figure].name));
}

static bool add_elements(const wf_named_tensor *value, wf_columns *columns, wf_error *err)
{
    const wf_shape shape =
        wf_shape_without(wf_tensor_shape(value->tensor), WF_NAMES("chain", "draw"));
    const double *data = wf_tensor_data(value->tensor);
    const int64_t count = wf_shape_count(&shape);
    for (int64_t i = 0; i < count; i++) {
        const wf_column column = {wf_element_name(value->name, &shape, i), data + i, count};
        if (!wf_list_add(columns, column, err))
            return false;
    }
    return true;
}

bool wf_draws_columns(const wf_draws *draws, bool with_sampler, wf_columns *columns, wf_error *err)
{
    bool ok = true;
    for (int i = 0; ok && with_sampler && i < WF_SAMPLER_FIGURES; i++) {
        const wf_column column = {wf_format("%s", wf_sampler_figures[i].column),
                                  wf_draws_figure(draws, i), 1};
        ok = wf_list_add(columns, column, err);
    }
    for (int64_t i = 0; ok && i < draws->values.count; i++)
        ok = add_elements(&draws->values.items[i], columns, err);
    return ok;
}

/* Jansson's functions take over a new reference even when they fail, and fail on NULL. */
static json_t *column_json(const wf_draws *draws, const wf_column *column)
{
    json_t *chains = json_array();
    int failures = 0;
    for (int64_t c = 0; c < draws->chains; c++) {
        json_t *chain = json_array();
        for (int64_t t = c * draws->draws; t < (c + 1) * draws->draws; t++)
            failures |=
                json_array_append_new(chain, wf_json_number(column->data[t * column->stride]));
        failures |= json_array_append_new(chains, chain);
    }
    if (!failures)
        return chains;
    json_decref(chains);
    return NULL;
}

json_t *wf_draws_json(const wf_draws *draws, wf_error *err)
{
    wf_columns columns = {0};
    json_t *object = json_object();
    bool ok = wf_draws_columns(draws, true, &columns, err);
    for (int64_t i = 0; ok && i < columns.count; i++)
        if (json_object_set_new(object, columns.items[i].name.text,
                                column_json(draws, &columns.items[i])))
            ok = wf_fail(err, "out of memory for the draws as JSON; export them as CSV");
    free(columns.items);
    if (ok)
        return object;
    json_decref(object);
    return NULL;
}

char *wf_draws_csv(const wf_draws *draws, wf_error *err)
{
    wf_columns columns = {0};
    if (!wf_draws_columns(draws, true, &columns, err)) {
        free(columns.items);
        return NULL;
    }
    wf_text text = {0};
    wf_text_add(&text, "chain,draw");
    for (int64_t i = 0; i < columns.count; i++) {
        wf_text_add(&text, ",");
        wf_text_add_csv(&text, columns.items[i].name.text);
    }
    for (int64_t t = 0; t < draws->chains * draws->draws; t++) {
        wf_text_add(&text, "\n%" PRId64 ",%" PRId64, t / draws->draws + 1, t % draws->draws + 1);
        for (const wf_column *c = columns.items; c < columns.items + columns.count; c++)
            wf_text_add(&text, ",%s", wf_format_real(c->data[t * c->stride]).text);
    }
    wf_text_add(&text, "\n");
    free(columns.items);
    return wf_text_take(&text, err);
}
