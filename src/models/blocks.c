#include "src/models/blocks.h"

#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/models/saved.h"
#include "src/models/train.h"
#include "src/optim/kfac/kfac.h"
#include "src/optim/kfac/report.h"
#include "src/run/changes.h"

json_t *wf_model_blocks(const wf_graph *forward, const wf_config *config, wf_error *err)
{
    if (!wf_is_kfac(config)) {
        wf_error_set(err, WF_BAD_USAGE, "the optimizer is %s, and only kfac has blocks",
                     wf_config_string(config, "optimizer"));
        return NULL;
    }
    wf_graph *g = wf_graph_resize(forward, WF_SCALAR, err);
    if (!g)
        return NULL;
    const wf_kfac_find_options options = wf_kfac_options(config);
    const wf_kfac_model *model =
        wf_kfac_find(g, wf_mean(g, wf_graph_exported(g, "loss"), NULL), &options);
    json_t *report = wf_graph_check(g, err) && model ? wf_kfac_report(model, err) : NULL;
    wf_graph_free(g);
    return report;
}

json_t *wf_train_blocks(const wf_recipe *recipe, wf_error *err)
{
    wf_config *config = wf_train_config(recipe, err);
    const bool ok = config && wf_changes_apply(recipe->changes, INT64_MAX, config, err);
    wf_graph *forward = ok ? wf_saved_graph(recipe, true, err) : NULL;
    json_t *report = forward ? wf_model_blocks(forward, config, err) : NULL;
    wf_graph_free(forward);
    wf_config_free(config);
    return report;
}

void wf_note_blocks(const wf_watcher *watcher, const wf_graph *forward, const wf_config *config)
{
    wf_error none;
    json_t *report = watcher ? wf_model_blocks(forward, config, &none) : NULL;
    if (!report)
        return;
    wf_text table = {0};
    wf_kfac_report_table(report, &table);
    for (const char *line = wf_text_string(&table); *line;) {
        const size_t length = strcspn(line, "\n");
        wf_watcher_note(watcher, false, "%.*s", (int)length, line);
        line += length + (line[length] != '\0');
    }
    const char *notice = json_string_value(json_object_get(report, "notice"));
    if (notice)
        wf_watcher_note(watcher, true, "%s", notice);
    wf_text_clear(&table);
    json_decref(report);
}
