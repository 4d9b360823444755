/* Before its first step, a stretch of training shows the model one batch: see "start/" and
 * "notice/" in family.h. */
#include <stdlib.h>

#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/variables.h"
#include "src/models/family.h"
#include "src/models/learner.h"
#include "src/run/run.h"

typedef struct {
    const wf_learner *l;
    const wf_watcher *watcher;
    int64_t number; /* of the batch, from 1 */
    wf_batch batch;
    wf_copy copy; /* of the model, in which a variable that has been started is its new value */
    WF_LIST(wf_write) writes;
    wf_value_list notices;
    WF_LIST(const char *) texts;
    wf_executable *executable;
    wf_feeder feeder;
} opening;

static bool add_start(opening *o, const char *name, wf_value *value, wf_error *err)
{
    wf_value *variable = wf_graph_variable(o->copy.from, name);
    if (!variable)
        return wf_fail(err, "the model exports 'start/%s', but has no such variable", name);
    wf_value *copies[] = {variable, value};
    wf_copy_values(&o->copy, copies, 2, copies);
    wf_copy_bind(&o->copy, variable, copies[1]);
    return wf_list_add(&o->writes, ((wf_write){copies[0], copies[1]}), err);
}

static bool add_notice(opening *o, const char *text, wf_value *value, wf_error *err)
{
    wf_copy_values(&o->copy, &value, 1, &value);
    return wf_list_add(&o->notices, wf_max(o->copy.to, value, NULL), err) &&
           wf_list_add(&o->texts, text, err);
}

static bool read_exports(opening *o, wf_error *err)
{
    int count;
    const wf_export *exports = wf_graph_exports(o->copy.from, &count);
    bool ok = true;
    for (const wf_export *e = exports; ok && e < exports + count; e++) {
        if (wf_starts_with(e->name, "start/"))
            ok = add_start(o, e->name + strlen("start/"), e->value, err);
        else if (wf_starts_with(e->name, "notice/"))
            ok = add_notice(o, e->name + strlen("notice/"), e->value, err);
    }
    return ok && wf_graph_check(o->copy.to, err);
}

static bool show_batch(wf_device *device, void *context, wf_error *err)
{
    const opening *o = context;
    const double step = (double)o->l->step + 1;
    wf_feeder_feed(&o->feeder, device, &o->batch);
    wf_device_feed(device, o->executable, wf_executable_input(o->executable, WF_TRAINING_STEP),
                   &step);
    if (!wf_device_call(device, o->executable, (wf_key){o->l->seed, (uint64_t)o->number}, err))
        return false;
    for (int i = 0; wf_device_leads(device) && i < o->texts.count; i++)
        if (wf_output_at(device, o->executable, i, 0) > 0)
            wf_watcher_note(o->watcher, true, "%s", o->texts.items[i]);
    return true;
}

static bool run_program(opening *o, wf_error *err)
{
    const wf_learner *l = o->l;
    const wf_request request = {
        .graph = o->copy.to,
        .outputs = o->notices.items,
        .output_count = (int)o->notices.count,
        .form = WF_OUTPUTS_WHOLE,
        .writes = o->writes.items,
        .write_count = (int)o->writes.count,
    };
    o->executable = wf_engine_load(l->engine, &request, err);
    return o->executable &&
           wf_feeder_start(&o->feeder, l->training.plan, o->batch.bucket, l->engine, o->executable,
                           err) &&
           wf_engine_run(l->engine, show_batch, o, err);
}

bool wf_learner_start(const wf_learner *l, const wf_watcher *watcher, wf_error *err)
{
    opening o = {l, watcher, .number = l->step * l->batches + 1};
    o.batch = wf_batch_plan_at(l->training.plan, l->seed, o.number - 1);
    o.copy.from = l->training.buckets[o.batch.bucket].graph;
    o.copy.to = wf_graph_new(wf_graph_real(o.copy.from), err);
    const bool ok = o.copy.to && read_exports(&o, err) &&
                    (o.writes.count + o.notices.count == 0 || run_program(&o, err));
    wf_feeder_clear(&o.feeder);
    wf_executable_free(o.executable);
    wf_copy_finish(&o.copy);
    wf_graph_free(o.copy.to);
    free(o.writes.items);
    free(o.notices.items);
    free(o.texts.items);
    return ok;
}
