/* How a run speaks to the world, since the core neither prints nor knows the store. */
#ifndef WF_RUN_RECORDER_H
#define WF_RUN_RECORDER_H

#include "src/run/recipe.h"
#include "src/run/stream.h"

typedef enum { WF_MEDIA_TEXT, WF_MEDIA_IMAGE, WF_MEDIA_CLIP } wf_media_kind;

typedef struct {
    const char *name;
    int64_t step;
    wf_media_kind kind;
    /* uint8: text is [byte], an image [height, width, channel], a clip [time, height, width,
     * channel]. */
    wf_tensor *data;
    double fps;      /* of a clip */
    json_t *details; /* optional: what a presentation needs, such as how many frames are inputs */
} wf_media;

/* What a gauge showed at a step. Gauges tell how a run is going, and are no part of its result:
 * unlike a metric, one may have several values, and may depend on the clock.
 *
 *   throughput/UNIT    one value: "tokens", "frames" or "draws" a second
 *   time/arithmetic    for each device, the share of its time, from 0 to 1; the three add up to 1
 *   time/collectives
 *   time/waiting       for other devices, or for a checkpoint to be written
 *   load/LAYER         for each expert, the tokens that this one step sent it: "load/layer0"
 *
 * Throughput and time cover the span since their last reading: a quarter of a second, or more in a
 * long run. Loads are read at the first step and at every tenth. */
typedef struct {
    const char *name;
    int64_t step;
    const double *values;
    int64_t count;
} wf_reading;

/* Which of a run's checkpoints stay when another is saved. The one that a fork began from always
 * does. */
typedef struct {
    int64_t latest; /* this many, the new one included */
    bool best;      /* the one with the lowest eval/loss */
    int64_t every;  /* those at a multiple of this step; 0 for none */
} wf_keep_policy;

#define WF_KEEP_USUAL ((wf_keep_policy){.latest = 3, .best = true})

/* The state of a run after `step`, as whole tensors. They are sent on the thread that records. */
typedef struct {
    int64_t step;
    wf_stream tensors;
    wf_keep_policy keep;
} wf_checkpoint;

/* What is kept. One thread calls at a time, though not always the same one. Arguments are borrowed.
 * `metric` and `reading` are cheap, so a failure to write may be reported by a later call. */
typedef struct {
    void *context;
    /* Called once, when the run is known to be able to start: a run that is refused leaves nothing
     * behind. `from_step` is 0, or the step of the checkpoint that it resumes; what was recorded
     * after that step is dropped, and what is recorded for that step again replaces the old. */
    bool (*begin)(void *context, const wf_recipe *recipe, int64_t from_step, wf_error *err);
    bool (*metric)(void *context, const char *name, int64_t step, double value, wf_error *err);
    bool (*media)(void *context, const wf_media *media, wf_error *err);
    /* Returns once the checkpoint, and all that was recorded before it, is safe. */
    bool (*checkpoint)(void *context, const wf_checkpoint *checkpoint, wf_error *err);
    /* Called once if `begin` succeeded. The outcome's status is WF_OK if the run is done. */
    bool (*end)(void *context, int64_t step, const wf_error *outcome, wf_error *err);
    bool (*reading)(void *context, const wf_reading *reading, wf_error *err);
    /* These two are called only for a run that is steered. `changes` are new ones, in the recipe's
     * form. They become part of the recipe, all or none, and so outlast a resume from before them.
     */
    bool (*change)(void *context, const json_t *changes, wf_error *err);
    bool (*pause)(void *context, int64_t step, bool paused, wf_error *err);
} wf_recorder;

/* It keeps nothing, and cannot be steered. One that wants only a little can start from it. */
wf_recorder wf_null_recorder(void *context);

typedef struct {
    int64_t step;
    int64_t steps;
    double work;        /* done since this start, in `unit`s; the watcher makes a rate of it */
    const char *unit;   /* "tokens", "frames", "draws"; it lasts as long as the process */
    const char *detail; /* "loss 1.92  eval/loss 1.97", "warm-up" */
} wf_progress;

/* What is shown while the work goes on. Either function may be NULL. One thread calls at a time,
 * and may call at every step: the watcher chooses when to draw. */
typedef struct {
    void *context;
    void (*progress)(void *context, const wf_progress *progress);
    /* A line for the user: a choice that was made for them, or with `warning` a doubt. */
    void (*note)(void *context, bool warning, const char *text);
} wf_watcher;

#endif
