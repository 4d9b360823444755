#include "src/decode/options.h"

#include <inttypes.h>

#include "src/data/vocab.h"
#include "src/run/run.h"

/* Reads the escapes \n, \r, \t and \\. False for any other, and for a text that is empty or long.
 */
static bool read_delimiter(const char *text, wf_phrase *delimiter)
{
    static const char letters[] = "nrt\\";
    *delimiter = (wf_phrase){0};
    for (size_t length = 0; *text; length++, text++) {
        const bool escaped = *text == '\\';
        text += escaped;
        const char *letter = *text ? strchr(letters, *text) : NULL;
        if ((escaped && !letter) || length + 1 == sizeof delimiter->text)
            return false;
        delimiter->text[length] = *(escaped ? &"\n\r\t\\"[letter - letters] : text);
    }
    return delimiter->text[0] != '\0';
}

static bool check_delimiter(const char *text, wf_error *err)
{
    return read_delimiter(text, &(wf_phrase){0}) ||
           wf_fail(err, "it must be a short text, in which \\n, \\r, \\t and \\\\ are the escapes");
}

static const wf_setting settings[] = {
    {"beam", WF_SETTING_INTEGER, "4", "Sequences that beam search follows; 1 is greedy.", 1, 1024,
     .aliases = WF_WORDS("beam_size")},
    {"alpha", WF_SETTING_REAL, "0.6", "The length penalty; higher favours longer outputs.", 0, 10},
    {"temperature", WF_SETTING_REAL, "0.8", "Higher is wilder, and 0 is greedy.", 0, 1e6,
     .aliases = WF_WORDS("sampling_temp")},
    {"top_k", WF_SETTING_INTEGER, "-1", "Draws only from so many of the likeliest tokens.", -1, 1e9,
     .aliases = WF_WORDS("sampling_keep_top_k")},
    {"top_p", WF_SETTING_REAL, "1", "Draws only from the likeliest that have this probability.",
     1e-9, 1},
    {"seed", WF_SETTING_INTEGER, "0", "Another seed gives another sample.", 0, 9e18},
    {"length", WF_SETTING_INTEGER, "400", "The most tokens to write.", 1, 1e9},
    {"extra_length", WF_SETTING_INTEGER, "100", "How much longer than its source an output may be.",
     0, 1e9},
    {"force_length", WF_SETTING_BOOLEAN, "false", "Writes on past the end of a sentence.",
     .aliases = WF_WORDS("force_decode_length")},
    {"outputs", WF_SETTING_INTEGER, "1", "Samples, or best beams, for each input.", 1, 1e6,
     .aliases = WF_WORDS("num_decodes")},
    {"return_beams", WF_SETTING_BOOLEAN, "false", "As many outputs as there are beams."},
    {"scores", WF_SETTING_BOOLEAN, "false", "Gives each output's score too.",
     .aliases = WF_WORDS("write_beam_scores")},
    {"ids", WF_SETTING_BOOLEAN, "false", "Writes token ids in place of text.",
     .aliases = WF_WORDS("identity_output")},
    {"limit", WF_SETTING_INTEGER, "-1", "Takes only the first inputs of a file or a split.", -1,
     9e18, .aliases = WF_WORDS("num_samples")},
    {"batch_size", WF_SETTING_INTEGER, "0", "Inputs that are decoded at once.", 0, 1e6},
    {"max_input_size", WF_SETTING_INTEGER, "-1", "The most tokens to read of an input.", -1, 1e9},
    {"delimiter", WF_SETTING_STRING, "\\n", "What ends each record of a file.",
     .check = check_delimiter},
    {"shards", WF_SETTING_INTEGER, "1", "The parts in which a file or a split is decoded.", 1, 1e5},
    {"shard_id", WF_SETTING_INTEGER, "0", "The part to decode, from 0.", 0, 1e5},
    {"shards_start_offset", WF_SETTING_INTEGER, "0", "The first part's number in file names.", 0,
     1e5},
    {"shard_google_format", WF_SETTING_BOOLEAN, "false", "Numbers files as -00001-of-00004."},
    {"decode_to_file", WF_SETTING_STRING, "", "The file to write; for a split, its name's start."},
    {"decode_reference", WF_SETTING_STRING, "", "A file with a target for each input."},
};

const wf_settings wf_decode_settings = {"decoding", settings, WF_COUNT(settings),
                                        "weft help decode"};

/* Tensor2Tensor's other options, so that its strings can be used as they are. */
#define IDLE(name, type, initial)                                       \
    {                                                                   \
        name, WF_SETTING_##type, initial, "Has no effect.", -1e18, 1e18 \
    }
static const wf_setting idle_rows[] = {
    IDLE("block_size", INTEGER, "0"),
    IDLE("border_percent", INTEGER, "2"),
    IDLE("decode_in_memory", BOOLEAN, "false"),
    IDLE("decode_timeout_mins", INTEGER, "240"),
    IDLE("display_decoded_images", BOOLEAN, "false"),
    IDLE("eos_penalty", REAL, "0"),
    IDLE("export_extra_infer_outputs", STRING, ""),
    IDLE("frames_per_second", INTEGER, "10"),
    IDLE("guess_and_check_epsilon", REAL, "-1"),
    IDLE("guess_and_check_top_k", INTEGER, "0"),
    IDLE("insertion_parallel", BOOLEAN, "false"),
    IDLE("log_results", BOOLEAN, "true"),
    IDLE("max_display_decodes", INTEGER, "5"),
    IDLE("max_display_outputs", INTEGER, "10"),
    IDLE("min_length_ratio", REAL, "0"),
    IDLE("mlperf_decode_step", REAL, "0"),
    IDLE("mlperf_success", BOOLEAN, "false"),
    IDLE("mlperf_threshold", REAL, "25"),
    IDLE("multiproblem_task_id", INTEGER, "-1"),
    IDLE("save_images", BOOLEAN, "false"),
    IDLE("skip_eos_postprocess", BOOLEAN, "false"),
    IDLE("summaries_log_dir", STRING, "decode"),
    IDLE("vgg_ckpt_path", STRING, ""),
};
#undef IDLE

static const wf_settings idle_settings = {"idle", idle_rows, WF_COUNT(idle_rows)};

static wf_config *new_values(wf_error *err)
{
    static const wf_settings *const tables[] = {&wf_decode_settings, &idle_settings};
    return wf_config_new("decoding", tables, WF_COUNT(tables), "", err);
}

static bool has_values(wf_decode_options *options, wf_error *err)
{
    if (!options->values)
        options->values = new_values(err);
    return options->values != NULL;
}

static bool as_bad_usage(wf_error *err)
{
    err->status = WF_BAD_USAGE;
    return false;
}

bool wf_decode_options_assign(wf_decode_options *options, const char *name, const json_t *value,
                              wf_error *err)
{
    return has_values(options, err) &&
           (wf_config_assign_json(options->values, name, value, err) || as_bad_usage(err));
}

bool wf_decode_options_set(wf_decode_options *options, const char *overrides, wf_error *err)
{
    return has_values(options, err) &&
           (wf_config_set(options->values, overrides, err) || as_bad_usage(err));
}

bool wf_decode_options_copy(wf_decode_options *copy, const wf_decode_options *options,
                            wf_error *err)
{
    copy->values = options->values ? wf_config_copy(options->values, err) : new_values(err);
    return copy->values != NULL;
}

void wf_decode_options_clear(wf_decode_options *options)
{
    wf_config_free(options->values);
    *options = (wf_decode_options){0};
}

static bool is_given(const wf_decode_options *o, const char *name)
{
    wf_error unknown;
    return wf_config_named(o->values, wf_config_find(o->values, name, &unknown));
}

void wf_decode_options_warn(const wf_decode_options *options, const wf_watcher *watcher)
{
    for (int i = 0; options->values && i < idle_settings.count; i++)
        if (is_given(options, idle_rows[i].name))
            wf_watcher_note(watcher, true, "Tensor2Tensor's %s is accepted, but has no effect",
                            idle_rows[i].name);
}

static int64_t given_integer(const wf_decode_options *o, const char *name)
{
    return is_given(o, name) ? wf_config_integer(o->values, name) : 0;
}

/* A language model samples and a translation has a beam, unless an option belongs to the other. */
static void choose_search(const wf_decode_options *o, bool translates, wf_search_spec *search)
{
    const bool tempered = is_given(o, "temperature");
    const bool narrowed = wf_config_integer(o->values, "top_k") > 0 || is_given(o, "top_p");
    const bool by_beam = is_given(o, "beam") || (translates && !tempered && !narrowed);
    const int64_t beam = by_beam ? wf_config_integer(o->values, "beam") : 1;
    search->alpha = wf_config_real(o->values, "alpha");
    if (beam > 1)
        search->beam = beam;
    else if (!by_beam || tempered || narrowed)
        search->sampling = (wf_token_sampling){
            wf_config_real(o->values, "temperature"),
            wf_max_i64(wf_config_integer(o->values, "top_k"), 0),
            wf_config_real(o->values, "top_p"),
        };
}

static bool needs(const wf_decode_options *o, const char *name, bool holds, const char *otherwise,
                  wf_error *err)
{
    return holds || !is_given(o, name) ||
           wf_fail_as(err, WF_BAD_USAGE, "%s has no effect %s", name, otherwise);
}

static bool check_effects(const wf_decode_options *o, const wf_search_spec *search, bool translates,
                          bool ends, wf_error *err)
{
    const bool samples = search->sampling.temperature > 0;
    const char *undrawn =
        search->beam ? "in beam search, which draws nothing; to sample, give a temperature "
                       "and no beam"
                     : "on greedy decoding; to sample, give a temperature above 0";
    const char *beamless = "without beam search; give a beam above 1 and no temperature";
    const char *endless = "on this model, whose texts have no end; give a length";
    const bool all_beams = wf_config_boolean(o->values, "return_beams");
    const bool is_cold = wf_config_real(o->values, "temperature") == 0;
    return needs(o, "temperature", samples || is_cold, undrawn, err) &&
           needs(o, "top_k", samples || wf_config_integer(o->values, "top_k") <= 0, undrawn, err) &&
           needs(o, "top_p", samples, undrawn, err) && needs(o, "seed", samples, undrawn, err) &&
           needs(o, "alpha", search->beam > 0, beamless, err) &&
           needs(o, "return_beams", search->beam > 0 || !all_beams, beamless, err) &&
           needs(o, "return_beams", !all_beams || wf_config_integer(o->values, "outputs") == 1,
                 "with outputs; give one", err) &&
           needs(o, "alpha", ends, endless, err) && needs(o, "force_length", ends, endless, err) &&
           needs(o, "extra_length", translates, "on a model with no source; give a length", err) &&
           needs(o, "extra_length", !is_given(o, "length"), "with a length; give one", err);
}

static bool check_outputs(const wf_decode_plan *plan, wf_error *err)
{
    if (plan->search.sampling.temperature > 0 || plan->outputs <= wf_max_i64(plan->search.beam, 1))
        return true;
    return wf_fail_as(err, WF_BAD_USAGE,
                      "%" PRId64
                      " outputs need a beam at least that wide, or a temperature above 0",
                      plan->outputs);
}

static const char *path_of(const wf_config *values, const char *name)
{
    const char *path = wf_config_string(values, name);
    return *path ? path : NULL;
}

static bool plan_files(const wf_decode_options *o, wf_decode_files *files, wf_error *err)
{
    const wf_config *values = o->values;
    *files = (wf_decode_files){
        .shards = wf_config_integer(values, "shards"),
        .shard = wf_config_integer(values, "shard_id"),
        .to = path_of(values, "decode_to_file"),
        .reference = path_of(values, "decode_reference"),
    };
    read_delimiter(wf_config_string(values, "delimiter"), &files->delimiter);
    const int64_t number = files->shard + wf_config_integer(values, "shards_start_offset");
    const bool sharded = files->shards > 1;
    if (sharded)
        files->suffix = wf_config_boolean(values, "shard_google_format")
                            ? wf_format("-%05" PRId64 "-of-%05" PRId64, number, files->shards)
                            : wf_format("%03" PRId64, number);
    if (files->shard >= files->shards)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "shard_id counts from 0, so it must be below shards, which is %" PRId64,
                          files->shards);
    const char *whole = "unless shards is above 1";
    return needs(o, "shards_start_offset", sharded || number == 0, whole, err) &&
           needs(o, "shard_google_format",
                 sharded || !wf_config_boolean(values, "shard_google_format"), whole, err);
}

static bool make_plan(const wf_decode_options *o, bool translates, int32_t end,
                      wf_decode_plan *plan, wf_error *err)
{
    const wf_config *values = o->values;
    *plan = (wf_decode_plan){
        .search.eos = wf_config_boolean(values, "force_length") ? -1 : end,
        .seed = (uint64_t)wf_config_integer(values, "seed"),
        .length = translates ? given_integer(o, "length") : wf_config_integer(values, "length"),
        .extra_length = wf_config_integer(values, "extra_length"),
        .outputs = wf_config_integer(values, "outputs"),
        .batch_size = wf_config_integer(values, "batch_size"),
        .input_tokens = wf_max_i64(wf_config_integer(values, "max_input_size"), 0),
        .limit = wf_max_i64(wf_config_integer(values, "limit"), 0),
        .translates = translates,
        .scores = wf_config_boolean(values, "scores"),
        .ids = wf_config_boolean(values, "ids"),
    };
    if (wf_config_integer(values, "limit") == 0)
        return wf_fail_as(err, WF_BAD_USAGE, "limit must be above 0, or -1 for all the inputs");
    choose_search(o, translates, &plan->search);
    if (wf_config_boolean(values, "return_beams"))
        plan->outputs = plan->search.beam;
    plan->search.stop_early = plan->outputs == 1;
    return check_effects(o, &plan->search, translates, end >= 0, err) && check_outputs(plan, err) &&
           plan_files(o, &plan->files, err);
}

bool wf_plan_decoding(const wf_decode_options *options, bool translates, int32_t end,
                      wf_decode_plan *plan, wf_error *err)
{
    wf_decode_options whole;
    const bool ok = wf_decode_options_copy(&whole, options, err) &&
                    make_plan(&whole, translates, end, plan, err);
    wf_decode_options_clear(&whole);
    return ok;
}
