#include "tests/support/training.h"

#include <stdlib.h>

#include "src/base/system.h"
#include "src/run/checkpoint.h"
#include "src/run/crew.h"

enum { SENTENCES = 300 };

wf_config *preset_config(const char *preset, const char *overrides)
{
    wf_error err = {0};
    wf_config *config = wf_preset_config(preset, &err);
    assert_ok(config && wf_config_set(config, overrides, &err), err);
    return config;
}

wf_config *small_config(const char *overrides)
{
    wf_config *config = preset_config(
        "moe_tiny", "hidden_size=32, d_ff=24, length=12, batch_size=8, warmup_steps=3,"
                    "eval_examples=20");
    wf_error err = {0};
    assert_ok(wf_config_set(config, overrides, &err), err);
    return config;
}

const char *sample_text(void)
{
    static const char *const words[][4] = {
        {"The king", "A fool", "My lady", "Our ghost"},
        {"greets", "mocks", "fears", "follows"},
        {"the moon", "a crown", "his shadow", "the sea"},
    };
    static wf_text text;
    wf_random random = wf_random_start((wf_key){0}, 0, 0);
    const bool written = text.length > 0;
    for (int i = 0; !written && i < SENTENCES; i++)
        for (int part = 0; part < WF_COUNT(words); part++)
            wf_text_add(&text, "%s%s", words[part][wf_random_below(&random, WF_COUNT(*words))],
                        part + 1 < WF_COUNT(words) ? " " : ".\n");
    return wf_text_string(&text);
}

static bool on_begin(void *context, const wf_recipe *recipe, int64_t from_step, wf_error *err)
{
    (void)recipe;
    (void)err;
    training *t = context;
    while (t->points.count > 0 && t->points.items[t->points.count - 1].step > from_step)
        t->points.count--;
    t->begun = true;
    return true;
}

static bool on_metric(void *context, const char *name, int64_t step, double value, wf_error *err)
{
    training *t = context;
    if (t->trouble && !t->trouble(t, "metric", step, err))
        return false;
    const logged_point point = {wf_intern(name, err), step, value};
    for (int64_t i = 0; step == t->checkpoint_step && i < t->points.count; i++) {
        if (t->points.items[i].step == step && t->points.items[i].name == point.name) {
            t->points.items[i] = point;
            return true;
        }
    }
    return point.name && wf_list_add(&t->points, point, err);
}

static bool on_media(void *context, const wf_media *media, wf_error *err)
{
    training *t = context;
    if (t->trouble && !t->trouble(t, "media", media->step, err))
        return false;
    t->media_digest =
        wf_hash(wf_tensor_data(media->data), (size_t)wf_tensor_bytes(media->data), t->media_digest);
    return on_metric(context, media->name, media->step, (double)wf_tensor_bytes(media->data), err);
}

static bool on_checkpoint(void *context, const wf_checkpoint *checkpoint, wf_error *err)
{
    training *t = context;
    if (t->trouble && !t->trouble(t, "checkpoint", checkpoint->step, err))
        return false;
    wf_bundle_clear(&t->checkpoint);
    const bool ok = wf_stream_send(checkpoint->tensors, wf_bundle_sink(&t->checkpoint), err);
    t->checkpoint_step = checkpoint->step;
    t->checkpoint_count++;
    return ok;
}

static bool on_end(void *context, int64_t step, const wf_error *outcome, wf_error *err)
{
    (void)outcome;
    (void)err;
    training *t = context;
    t->end_step = step;
    return true;
}

static void on_progress(void *context, const wf_progress *progress)
{
    training *t = context;
    t->work = progress->work;
    if (progress->step == t->interrupt_at)
        wf_interrupt_set(true);
}

static void on_note(void *context, bool warning, const char *text)
{
    training *t = context;
    wf_text_add(&t->notes, "%s%s\n", warning ? "warning: " : "", text);
}

bool training_resume(training *t, int64_t steps)
{
    if (wf_run_kinds()->count == 0)
        wf_registry_add_all(wf_run_kinds(), &wf_train_kind, 1, sizeof wf_train_kind);
    const wf_recorder recorder = {
        t, on_begin, on_metric, on_media, on_checkpoint, on_end, wf_null_recorder(t).reading};
    const wf_watcher watcher = {t, on_progress, on_note};
    t->recipe.steps = steps;
    wf_run run = {&t->recipe,
                  t->checkpoint_step > 0 ? wf_bundle_stream(&t->checkpoint) : (wf_stream){0},
                  &recorder,
                  &watcher,
                  t->checkpoint_step,
                  .ranks = t->ranks};
    const bool done = wf_lead_run(&run, &t->error);
    wf_interrupt_set(false);
    return done;
}

bool training_prepare(training *t, const wf_config *config, const char *source,
                      wf_train_options options)
{
    const char *text = sample_text();
    wf_dataset *data =
        source ? wf_train_data(config, source, &t->error)
               : wf_dataset_from_memory("sample", "text", text, (int64_t)strlen(text), &t->error);
    const wf_watcher watcher = {t, NULL, on_note};
    const bool ok =
        data && wf_train_recipe(&t->recipe, config, data, &options, &watcher, &t->error);
    wf_dataset_free(data);
    return ok;
}

bool training_start(training *t, const wf_config *config, const char *source,
                    wf_train_options options)
{
    return training_prepare(t, config, source, options) && training_resume(t, t->recipe.steps);
}

bool train_small(training *t, const char *overrides, wf_train_options options)
{
    wf_config *config = small_config(overrides);
    const bool done = training_start(t, config, NULL, options);
    wf_config_free(config);
    return done;
}

double training_metric(const training *t, const char *name, int64_t step)
{
    int found = 0;
    double value = 0;
    for (int64_t i = 0; i < t->points.count; i++) {
        if (t->points.items[i].step == step && wf_same(t->points.items[i].name, name)) {
            value = t->points.items[i].value;
            found++;
        }
    }
    if (found != 1)
        test_fail("'%s' has %d values at step %d", name, found, (int)step);
    return value;
}

int training_metric_count(const training *t, const char *name)
{
    int count = 0;
    for (int64_t i = 0; i < t->points.count; i++)
        count += wf_same(t->points.items[i].name, name);
    return count;
}

void training_clear(training *t)
{
    wf_recipe_clear(&t->recipe);
    free(t->points.items);
    wf_bundle_clear(&t->checkpoint);
    wf_text_clear(&t->notes);
    *t = (training){0};
}

void compute_on(const char *mesh, const char *layout, const wf_request *request,
                const wf_bundle *weights, const wf_bundle *feeds, wf_tensor **outputs)
{
    wf_error err = {0};
    wf_sharding sharding;
    assert_ok(wf_sharding_parse(&sharding, mesh, layout, &err), err);
    wf_engine *engine = wf_engine_new(&sharding, 1, &err);
    const wf_executable *loaded = engine ? wf_engine_load(engine, request, &err) : NULL;
    assert_ok(loaded, err);
    assert_ok(weights ? wf_checkpoint_restore(engine, wf_bundle_stream(weights), &err)
                      : wf_engine_initialize(engine, request->graph, 1, &err),
              err);
    assert_ok(wf_engine_call(engine, loaded, feeds, (wf_key){1, 1}, outputs, &err), err);
    wf_engine_free(engine);
}

wf_tensor *compute_value(wf_graph *g, wf_value *value)
{
    wf_tensor *result = NULL;
    compute_on("", "", &(wf_request){g, &value, 1}, NULL, NULL, &result);
    return result;
}
