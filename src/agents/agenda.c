#include "src/agents/agenda.h"

#include "src/base/memory.h"

#define AGENDA_OPTION "agenda"

static const wf_setting rows[] = {
    {"epochs", WF_SETTING_INTEGER, "1",
     "Turns of the loop, from which the steps of a run follow unless they are given.", 1, 10000},
    {"real_steps", WF_SETTING_INTEGER, "6400",
     "Steps of real play that are collected at the start, and at the end of each epoch.", 1, 1e9},
    {"world_preset", WF_SETTING_STRING, "world_tiny", "The preset of the world model.",
     .aliases = WF_WORDS("generative_model_params")},
    {"world_hparams", WF_SETTING_STRING, "",
     "Changes to that preset, with spaces between them: \"hidden_size=32 batch_size=8\"."},
    {"world_updates", WF_SETTING_INTEGER, "3000", "Updates of the world model in an epoch.", 1, 1e9,
     .aliases = WF_WORDS("model_train_steps")},
    {"world_multiples", WF_SETTING_INTEGERS, "[]",
     "Multiplies those in each of the first epochs; later epochs have 1.", 0, 1000},
    {"world_stride", WF_SETTING_INTEGER, "40",
     "Updates of the world model that make one step of the run, which logs their means.", 1, 1e9},
    {"world_schedule", WF_SETTING_CHOICE, "epoch",
     "What the schedule of the world model's learning rate spans: each epoch anew, or the run.",
     .choices = WF_WORDS("epoch", "run")},
    {"policy_iterations", WF_SETTING_INTEGER, "75",
     "Iterations of PPO inside the model in an epoch, each a step of the run.", 1, 1e9,
     .aliases = WF_WORDS("ppo_epochs_num")},
    {"policy_multiples", WF_SETTING_INTEGERS, "[]",
     "Multiplies those in each of the first epochs; later epochs have 1.", 1, 1000},
};

const wf_settings wf_loop_settings = {"loop", rows, WF_COUNT(rows)};

static int64_t multiple_of(const wf_config *config, const char *name, int64_t epoch)
{
    const wf_numbers multiples = wf_config_list(config, name);
    return epoch <= multiples.count ? (int64_t)multiples.items[epoch - 1] : 1;
}

int64_t wf_epoch_updates(const wf_config *config, int64_t epoch)
{
    return wf_config_integer(config, "world_updates") *
           multiple_of(config, "world_multiples", epoch);
}

int64_t wf_epoch_iterations(const wf_config *config, int64_t epoch)
{
    return wf_config_integer(config, "policy_iterations") *
           multiple_of(config, "policy_multiples", epoch);
}

/* Once the policy has had its turn, the model's is over, whatever a fork has made of its length. */
static int64_t updates_left(const wf_agenda *at, const wf_config *config)
{
    return at->iterations > 0 ? 0
                              : wf_max_i64(wf_epoch_updates(config, at->epoch) - at->updates, 0);
}

static int64_t iterations_left(const wf_agenda *at, const wf_config *config)
{
    return wf_max_i64(wf_epoch_iterations(config, at->epoch) - at->iterations, 0);
}

wf_agenda_task wf_agenda_next_task(const wf_agenda *at, const wf_config *config)
{
    if (at->epoch == 0)
        return WF_TASK_COLLECT;
    if (updates_left(at, config) > 0)
        return WF_TASK_WORLD;
    return iterations_left(at, config) > 0 ? WF_TASK_POLICY : WF_TASK_COLLECT;
}

wf_agenda wf_agenda_after(const wf_agenda *at, const wf_config *config)
{
    const wf_agenda_task task = wf_agenda_next_task(at, config);
    if (task == WF_TASK_COLLECT)
        return (wf_agenda){at->step + 1, at->epoch + 1};
    wf_agenda after = *at;
    after.step++;
    if (task == WF_TASK_POLICY)
        after.iterations++;
    else
        after.updates +=
            wf_min_i64(updates_left(at, config), wf_config_integer(config, "world_stride"));
    return after;
}

bool wf_agenda_ends_epoch(const wf_agenda *at)
{
    return at->epoch > 1 && at->updates == 0 && at->iterations == 0;
}

int64_t wf_agenda_end(const wf_agenda *at, const wf_config *config, int64_t epoch)
{
    const int64_t stride = wf_config_integer(config, "world_stride");
    wf_agenda now = at->epoch == 0 ? wf_agenda_after(at, config) : *at;
    while (now.epoch <= epoch) {
        const int64_t steps =
            wf_divide_up(updates_left(&now, config), stride) + iterations_left(&now, config) + 1;
        now = (wf_agenda){now.step + steps, now.epoch + 1};
    }
    return now.step;
}

bool wf_agenda_read(wf_agenda *at, const wf_recipe *recipe, const wf_config *config, int64_t step,
                    wf_error *err)
{
    const json_t *kept = json_object_get(recipe->options, AGENDA_OPTION);
    *at = (wf_agenda){
        json_integer_value(json_object_get(kept, "step")),
        json_integer_value(json_object_get(kept, "epoch")),
        json_integer_value(json_object_get(kept, "updates")),
        json_integer_value(json_object_get(kept, "iterations")),
    };
    if (at->step > step || at->epoch < 0 || at->epoch > at->step || at->updates < 0 ||
        at->iterations < 0)
        return wf_fail(err, "the run's recipe is damaged: it begins at no place in the loop");
    while (at->step < step)
        *at = wf_agenda_after(at, config);
    return true;
}

bool wf_agenda_keep(const wf_agenda *at, wf_recipe *recipe, wf_error *err)
{
    json_t *kept =
        json_pack("{sI sI sI sI}", "step", (json_int_t)at->step, "epoch", (json_int_t)at->epoch,
                  "updates", (json_int_t)at->updates, "iterations", (json_int_t)at->iterations);
    return json_object_set_new(recipe->options, AGENDA_OPTION, kept) == 0 ||
           wf_fail(err, "the run's options are damaged, or memory ran out");
}
