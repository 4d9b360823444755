/* A model that learns: its forward graphs with gradients and an optimizer, on an engine that holds
 * no other model. A run of kind "train" has one. Other work may have several, each on an engine of
 * its own, and keep them in one checkpoint under different prefixes.
 *
 *     wf_learner l = {.config = config, .engine = engine, .seed = seed, .data = data};
 *     wf_learner_open(&l, training_graph, evaluation_graph, err);
 *     wf_learner_initialize(&l, err);            or wf_learner_restore(&l, "world/", saved, err)
 *     wf_learner_start(&l, watcher, err);
 *     wf_learner_train(&l, 100, &figures, err);
 *     wf_learner_close(&l);
 *
 * Across ranks, every rank makes the same calls, and gets the same figures. */
#ifndef WF_MODELS_LEARNER_H
#define WF_MODELS_LEARNER_H

#include "src/models/phase.h"
#include "src/optim/schedule.h"
#include "src/run/figures.h"
#include "src/run/recorder.h"

/* The tensor that counts the steps, in a state that is saved under a prefix. */
#define WF_LEARNER_STEP "learner/step"

/* Set the first group, and leave the rest 0. What it points to is borrowed. It must not be moved.
 */
typedef struct {
    const wf_config *config; /* with wf_trainer_settings, the optimizer's and the schedule's */
    wf_engine *engine;
    uint64_t seed;
    const wf_dataset *data;  /* NULL if the caller gives the batches */
    int64_t step;            /* the steps taken so far */
    int64_t optimizer_began; /* after this step */
    int64_t schedule_began;  /* likewise */
    int64_t stride;          /* steps that count as one in the schedule; 0 is the same as 1 */
    const char *step_name;   /* in messages, where its steps are not the run's; or NULL */

    wf_schedule schedule;
    bool has_rate;   /* or else the optimizer ignores the schedule */
    int64_t batches; /* in a step */
    wf_phase training;
    wf_phase evaluation;
} wf_learner;

/* Makes the programs, from forward graphs with the exports of family.h. It takes both, whatever the
 * outcome; one that is NULL is a failure that `err` already has. End with wf_learner_close. */
bool wf_learner_open(wf_learner *l, wf_graph *training, wf_graph *evaluation, wf_error *err);
/* The same for one that is never evaluated. */
bool wf_learner_open_training(wf_learner *l, wf_graph *training, wf_error *err);
/* Before its engine goes. Accepts one that was never opened. */
void wf_learner_close(wf_learner *l);

/* Goes on with other data, or with data that has grown. The old is not read again. */
bool wf_learner_change_data(wf_learner *l, const wf_dataset *data, wf_error *err);
/* Takes up settings that have changed in its config, which was `before`. */
bool wf_learner_adjust(wf_learner *l, const wf_config *before, wf_error *err);

/* State: the weights, the optimizer's slots and the step. */

/* Draws the first values from the seed. */
bool wf_learner_initialize(wf_learner *l, wf_error *err);
/* Once the variables are filled, for a learner with data: sets those that start from the next
 * batch, and gives the model's notices. The watcher may be NULL. */
bool wf_learner_start(const wf_learner *l, const wf_watcher *watcher, wf_error *err);
/* Sends it with `prefix` before each name, as the stream of wf_checkpoint_of does. */
bool wf_learner_save(const wf_learner *l, const char *prefix, wf_sink sink, wf_error *err);
/* Takes it from a checkpoint that may hold anything else besides. */
bool wf_learner_restore(wf_learner *l, const char *prefix, wf_stream saved, wf_error *err);

/* Learning and evaluating, while no driver runs. Each adds its figures to the list, named as a run
 * of training logs them: "loss", "grad_norm", "eval/loss". After an interruption or a divergence
 * the state is whole, and is that of `l->step`. */

/* Takes steps on the data's next batches. */
bool wf_learner_train(wf_learner *l, int64_t steps, wf_figures *figures, wf_error *err);
/* The same on `steps` times `l->batches` bundles, each of which has all the graph's fields by name,
 * with batch_size examples. */
bool wf_learner_train_on(wf_learner *l, const wf_bundle *batches, int64_t steps,
                         wf_figures *figures, wf_error *err);
/* One pass over at most eval_examples of the held-out data. The first figure is "eval/loss". */
bool wf_learner_evaluate(const wf_learner *l, wf_figures *figures, wf_error *err);

/* For a caller with a driver of its own, which also counts the steps. */

/* A step as one device takes it. Set the first group. */
typedef struct {
    const wf_learner *learner;
    wf_device *device;
    int64_t step;           /* from 1 */
    const wf_bundle *given; /* its batches; NULL for the data's */

    double rate;
    int occasion;
    const wf_executable *program; /* that has its outputs */
} wf_learner_step;

/* A step that fails, or whose numbers are not finite, has changed nothing. */
bool wf_learner_compute(wf_learner_step *s, wf_error *err);
/* Whether they were finite. Every device gets the same answer. */
bool wf_learner_check(const wf_learner_step *s, wf_error *err);
bool wf_learner_report(const wf_learner_step *s, wf_figures *figures, wf_error *err);
/* `what` has the `value` that is not finite. Returns false. */
bool wf_learner_diverged(const wf_learner *l, int64_t step, const char *what, double value,
                         wf_error *err);

/* An element of an output. A scalar serves for every index. */
static inline double wf_output_at(wf_device *device, const wf_executable *program, int output,
                                  int64_t index)
{
    const wf_view *view = wf_device_output(device, program, output);
    return wf_element_get(view->dtype, view->data, view->shape.rank > 0 ? index : 0);
}

#endif
