/* The commands that take a preset: train, sweep and plan. */
#include "src/models/train.h"

#include "src/agents/venue.h"
#include "src/models/content.h"
#include "src/models/text_sample.h"
#include "src/models/tuning/objective.h"
#include "src/optim/optimizer.h"
#include "ui/commands/agent_runs.h"
#include "ui/commands/kinds.h"
#include "ui/commands/modes.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"
#include "ui/commands/report.h"
#include "ui/commands/rows.h"
#include "ui/commands/sweep.h"
#include "ui/commands/tuned.h"

/* clang-format off */
#define PARAMETER_PRESET \
    {"PRESET", WF_ARG_PRESET, NULL, "a model and its settings, such as moe_tiny", .required = true}
#define PARAMETER_EVAL_DATA \
    {"--eval-data", WF_ARG_PATH, "FILE", "held-out labelled texts or questions"}
/* clang-format on */

static wf_config *read_settings(const wf_session *session, const wf_arguments *arguments,
                                const char *preset, wf_error *err)
{
    wf_config *config = wf_preset_config(preset, err);
    if (config && wf_config_set(config, wf_argument_text(arguments, "--hparams"), err) &&
        (!wf_argument_given(arguments, "--mimic-adam") ||
         wf_mimic_adam_with_adafactor(config, err)))
        return config;
    if (config)
        wf_error_append(err, " (see %shelp %s)", wf_session_prefix(session), preset);
    err->status = WF_BAD_USAGE;
    wf_config_free(config);
    return NULL;
}

static bool read_origin(wf_session *session, const wf_arguments *arguments, wf_config *config,
                        wf_error *err)
{
    const char *name = wf_argument_text(arguments, "--init-checkpoint");
    if (name && !wf_objective_of(config))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "--init-checkpoint is for the presets of pretrained models, such as "
                          "classify; to go on from a run of %s, fork it",
                          wf_config_name(config));
    if (name && wf_setting_is_given(config, "init_checkpoint"))
        return wf_fail_as(err, WF_BAD_USAGE, "init_checkpoint is given twice; keep one of them");
    return (!name || wf_config_assign(config, "init_checkpoint", name, err)) &&
           wf_session_find_origin(session, config, err);
}

wf_config *wf_argument_config(wf_session *session, const wf_arguments *arguments,
                              const char *preset, wf_error *err)
{
    wf_config *config = read_settings(session, arguments, preset, err);
    if (config && read_origin(session, arguments, config, err))
        return config;
    wf_config_free(config);
    return NULL;
}

static wf_config *configure(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    return wf_argument_config(session, arguments, wf_argument_text(arguments, "PRESET"), err);
}

static wf_dataset *open_data(wf_session *session, const wf_config *config,
                             const wf_arguments *arguments, wf_error *err)
{
    const char *source = wf_argument_text(arguments, "--data");
    const char *held_out = wf_argument_text(arguments, "--eval-data");
    if (wf_content_of(config) == &wf_games_content && held_out) {
        wf_error_set(err, WF_BAD_USAGE,
                     "--eval-data has no effect on an agent, which is scored in its real game");
        return NULL;
    }
    if (wf_content_of(config) == &wf_games_content)
        return wf_session_open_venue(session, config, source, err);
    return held_out ? wf_dataset_open_both(source, held_out, wf_content_of(config)->name, err)
                    : wf_train_data(config, source, err);
}

static wf_training read_training(const wf_session *session, const wf_arguments *arguments)
{
    return (wf_training){
        .mode = wf_argument_text(arguments, "--mode"),
        .options.steps = wf_argument_integer(arguments, "--steps", 0),
        .options.checkpoint_every = wf_argument_integer(arguments, "--checkpoint-every", 0),
        .options.where = wf_argument_arrangement(session, arguments),
        .options.seed = (uint64_t)wf_argument_integer(arguments, "--seed", 0),
        .options.name = wf_argument_text(arguments, "--name"),
        .has_seed = wf_argument_given(arguments, "--seed"),
        .from = wf_argument_text(arguments, "--from"),
        .to = wf_argument_text(arguments, "--to"),
        .background = wf_argument_given(arguments, "--background"),
    };
}

static bool train(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    wf_training training = read_training(session, arguments);
    const bool reads = wf_mode_trains(training.mode) && wf_argument_given(arguments, "--data");
    wf_config *config = configure(session, arguments, err);
    wf_dataset *data = config && reads ? open_data(session, config, arguments, err) : NULL;
    training.config = config;
    training.data = data;
    const bool ok =
        config && (data || !reads) && wf_session_train(session, &training, &(int64_t){0}, err);
    wf_dataset_free(data);
    wf_config_free(config);
    return ok;
}

const wf_command wf_command_train = {
    .name = "train",
    .help = "train a model, and store the run",
    .details =
        "Without --mesh there is one device a core, and the batch is split. Ctrl-C stops at\n"
        "the end of a step and leaves a checkpoint, which resume goes on from.\n"
        "\n"
        "--mode is train, predict, train_and_predict or export_only. With it, a run of that\n"
        "--name that has a checkpoint goes on from there; predict and export_only act on it,\n"
        "or on the preset's newest run. A model that labels, answers or estimates effects has\n"
        "the mode train_and_predict unless another is given, as any has with --from or --to.\n"
        "\n"
        "An agent, such as ppo_tiny, takes a game as --data, or the RUN of a world model to learn\n"
        "in its dream.",
    .example = "train moe_tiny --data plays.txt --mesh data:2 --layout 'batch:data;experts:data'",
    .result_is_run = true,
    .parameters =
        {
            PARAMETER_PRESET,
            {"--data", WF_ARG_DATA, "PATH",
             "a file, a folder, FOLDER:en-de, SOURCES,TARGETS, moving_shapes or a game"},
            PARAMETER_EVAL_DATA,
            {"--steps", WF_ARG_POSITIVE, "N", "the step to reach; without it, train_steps"},
            WF_PARAMETER_HPARAMS,
            WF_PARAMETER_INIT,
            WF_PARAMETER_MIMIC,
            WF_PARAMETERS_ARRANGEMENT,
            {"--seed", WF_ARG_WHOLE, "N", "of the weights, the data's order and all noise (0)"},
            {"--name", WF_ARG_TEXT, "NAME", "a name to find the run by"},
            {"--checkpoint-every", WF_ARG_POSITIVE, "N", "steps between checkpoints"},
            {"--mode", WF_ARG_TEXT, "MODE", "train, predict, train_and_predict or export_only"},
            {"--from", WF_ARG_PATH, "FILE", "the input to predict for"},
            {"--to", WF_ARG_PATH, "FILE", "for the predictions, or the exported model"},
            WF_PARAMETER_BACKGROUND,
        },
    .run = train,
};

static bool run_sweep(wf_session *session, const wf_sweep *sweep, wf_error *err)
{
    wf_sweep_result result = {0};
    const bool ok =
        wf_session_sweep(session, sweep, &result, err) && wf_print(&result.table, err) &&
        (result.unfinished == 0 ||
         wf_fail(err, "%d of the %d trials did not finish; repeat the sweep to try them again",
                 (int)result.unfinished, (int)result.runs.count));
    wf_sweep_result_clear(&result);
    return ok;
}

static bool sweep(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    wf_config *config = configure(session, arguments, err);
    wf_dataset *data = config ? open_data(session, config, arguments, err) : NULL;
    const wf_sweep asked = {
        .name = wf_argument_text(arguments, "--name"),
        .config = config,
        .data = data,
        .over = json_object(),
        .seeds = wf_argument_integer(arguments, "--seeds", 0),
        .options.steps = wf_argument_integer(arguments, "--steps", 0),
        .options.where = wf_argument_arrangement(session, arguments),
    };
    const bool ok = data &&
                    wf_sweep_parse(wf_argument_text(arguments, "--over"), asked.over, err) &&
                    run_sweep(session, &asked, err);
    json_decref(asked.over);
    wf_dataset_free(data);
    wf_config_free(config);
    return ok;
}

const wf_command wf_command_sweep = {
    .name = "sweep",
    .help = "train a run for each combination of settings and seeds",
    .details = "The same command again resumes it: trials that are done are kept, and the rest\n"
               "go on. So does one with more values, seeds or steps.",
    .example = "sweep moe_tiny --data plays.txt --name drop --over 'dropout=0,0.1' --seeds 3",
    .parameters =
        {
            PARAMETER_PRESET,
            {"--data", WF_ARG_DATA, "PATH", "as for train", .required = true},
            PARAMETER_EVAL_DATA,
            {"--name", WF_ARG_TEXT, "NAME", "a word to find the sweep by", .required = true},
            {"--over", WF_ARG_TEXT, "K=V,V;...", "settings or 'seed', each with its values"},
            {"--seeds", WF_ARG_POSITIVE, "N", "repeat each trial with the seeds 0 to N-1"},
            {"--steps", WF_ARG_POSITIVE, "N", "the step to reach; without it, train_steps"},
            WF_PARAMETER_HPARAMS,
            WF_PARAMETER_INIT,
            WF_PARAMETER_MIMIC,
            WF_PARAMETERS_ARRANGEMENT,
        },
    .run = sweep,
};

static bool plan(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const wf_train_options options = {
        .where = wf_argument_arrangement(session, arguments),
        .elsewhere.ranks = wf_argument_integer(arguments, "--ranks", 0),
        .elsewhere.cores = wf_argument_integer(arguments, "--cores", 0),
        .elsewhere.bandwidth = wf_argument_text(arguments, "--bandwidth"),
        .elsewhere.latency = wf_argument_text(arguments, "--latency"),
        .elsewhere.memory = wf_argument_text(arguments, "--memory"),
        .elsewhere.gflops = wf_argument_text(arguments, "--gflops"),
    };
    wf_config *config = configure(session, arguments, err);
    json_t *planned = config ? wf_train_plan(config, &options, wf_terminal_notes(), err) : NULL;
    wf_config_free(config);
    if (!planned)
        return false;
    const char *picture = wf_argument_text(arguments, "--to");
    if (picture && !wf_export_plan(planned, picture, err)) {
        json_decref(planned);
        return false;
    }
    if (wf_argument_given(arguments, "--json"))
        return wf_print_json(planned, err);
    wf_text out = {0};
    wf_report_plan(&out, planned);
    json_decref(planned);
    return wf_print(&out, err);
}

const wf_command wf_command_plan = {
    .name = "plan",
    .help = "show a training step's shards, collectives and time",
    .details = "Nothing is trained: the time is an estimate, from speeds measured here. With\n"
               "--layout auto, or a number of devices as the mesh, it lists the fastest layouts.\n"
               "--ranks and the five flags after it describe a machine that you do not have.",
    .example = "plan moe_tiny --mesh 'data:2;model:2' --layout 'batch:data;experts:model'",
    .parameters = {PARAMETER_PRESET,
                   WF_PARAMETER_HPARAMS,
                   WF_PARAMETER_INIT,
                   WF_PARAMETER_MIMIC,
                   WF_PARAMETERS_ARRANGEMENT,
                   {"--ranks", WF_ARG_POSITIVE, "N", "processes, each on a host of its own"},
                   {"--cores", WF_ARG_POSITIVE, "N", "of each rank"},
                   {"--bandwidth", WF_ARG_TEXT, "RATE",
                    "from a rank to the others: 10Gbit, 1.25GB/s"},
                   {"--latency", WF_ARG_TEXT, "TIME", "of a message between ranks: 50us"},
                   {"--memory", WF_ARG_TEXT, "SIZE", "of each rank: 64GiB"},
                   {"--gflops", WF_ARG_TEXT, "RATE", "GFLOP/s of a core, in float32 products"},
                   {"--to", WF_ARG_PATH, "FILE", "also draw it, as a .png or .svg"},
                   WF_PARAMETER_JSON},
    .run = plan,
};

static bool writes_text(const wf_recipe *recipe)
{
    wf_error ignored;
    const wf_preset *preset = wf_registry_find(wf_presets(), recipe->model, &ignored);
    return preset && preset->family->sample == wf_sample_text;
}

const wf_kind_traits wf_training_traits = {
    .kind = &wf_train_kind,
    .arrange = wf_train_arrange,
    .writes_text = writes_text,
    .seeks_best = wf_train_seeks_best,
    .weights = wf_train_weights,
    .pack_data = wf_train_pack_data,
};
