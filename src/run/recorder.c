/* The recorder that keeps nothing. */
#include "src/run/recorder.h"

static bool ignore_begin(void *context, const wf_recipe *recipe, int64_t from_step, wf_error *err)
{
    (void)context;
    (void)recipe;
    (void)from_step;
    (void)err;
    return true;
}

static bool ignore_metric(void *context, const char *name, int64_t step, double value,
                          wf_error *err)
{
    (void)context;
    (void)name;
    (void)step;
    (void)value;
    (void)err;
    return true;
}

static bool ignore_media(void *context, const wf_media *media, wf_error *err)
{
    (void)context;
    (void)media;
    (void)err;
    return true;
}

static bool ignore_checkpoint(void *context, const wf_checkpoint *checkpoint, wf_error *err)
{
    (void)context;
    (void)checkpoint;
    (void)err;
    return true;
}

static bool ignore_end(void *context, int64_t step, const wf_error *outcome, wf_error *err)
{
    (void)context;
    (void)step;
    (void)outcome;
    (void)err;
    return true;
}

static bool ignore_reading(void *context, const wf_reading *reading, wf_error *err)
{
    (void)context;
    (void)reading;
    (void)err;
    return true;
}

wf_recorder wf_null_recorder(void *context)
{
    return (wf_recorder){
        .context = context,
        .begin = ignore_begin,
        .metric = ignore_metric,
        .media = ignore_media,
        .checkpoint = ignore_checkpoint,
        .end = ignore_end,
        .reading = ignore_reading,
    };
}
