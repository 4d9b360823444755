/* The texts to decode, and their targets: from files, or from a split of the run's data. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/data/encoding.h"
#include "src/data/texts.h"
#include "src/models/saved.h"
#include "src/models/train.h"
#include "ui/commands/decoding.h"

static bool split_records(const wf_text *text, const char *delimiter, int64_t most,
                          wf_lines *records, wf_error *err)
{
    const char *at = wf_text_string(text);
    while (*at && records->count < most) {
        const char *end = strstr(at, delimiter);
        const size_t length = end ? (size_t)(end - at) : strlen(at);
        if (!wf_lines_add(records, at, length, err))
            return false;
        at += length + (end ? strlen(delimiter) : 0);
    }
    return true;
}

static int64_t most_inputs(const wf_decode_job *job)
{
    return job->plan.limit ? job->plan.limit : INT64_MAX;
}

/* Reads this shard's file of that name. */
static bool read_records(const wf_decode_job *job, const char *name, wf_lines *records,
                         wf_error *err)
{
    const wf_decode_files *files = &job->plan.files;
    wf_text joined = {0};
    wf_text_add(&joined, "%s%s", name, files->suffix.text);
    char *path = wf_text_take(&joined, err);
    wf_text text = {0};
    const bool ok = path && wf_text_file_read(path, &text, err) &&
                    split_records(&text, files->delimiter.text, most_inputs(job), records, err);
    if (!ok && files->shards > 1)
        wf_error_append(err, "; each shard reads a file of its own, such as `split -d -a 3` makes");
    wf_text_clear(&text);
    free(path);
    return ok;
}

/* Shards are consecutive parts, so that their outputs join in order. */
static void keep_shard(const wf_decode_job *job, wf_lines *lines)
{
    const wf_decode_files *files = &job->plan.files;
    const int64_t start = lines->count * files->shard / files->shards;
    const int64_t end = lines->count * (files->shard + 1) / files->shards;
    int64_t kept = 0;
    for (int64_t i = 0; i < lines->count; i++) {
        if (i >= start && i < end && kept < most_inputs(job))
            lines->items[kept++] = lines->items[i];
        else
            free(lines->items[i]);
    }
    lines->count = kept;
}

/* The lines of running text serve as prompts. */
static bool read_split(wf_decode_job *job, wf_error *err)
{
    wf_split split;
    if (!wf_split_parse(job->split, &split, err)) {
        err->status = WF_BAD_USAGE;
        return false;
    }
    if (job->data && !wf_saved_move_data(&job->run.recipe, job->data, err))
        return false;
    wf_config *config = wf_train_config(&job->run.recipe, err);
    wf_dataset *data = config ? wf_saved_source(&job->run.recipe, config, err) : NULL;
    wf_lines *sources = job->plan.translates ? &job->inputs : &job->targets;
    wf_lines *targets = job->plan.translates ? &job->targets : &job->inputs;
    const int64_t most = job->plan.files.shards > 1 ? INT64_MAX : most_inputs(job);
    const bool ok = data && wf_dataset_read(data, split, most, sources, targets, err);
    keep_shard(job, sources);
    keep_shard(job, targets);
    job->split = wf_split_name(split);
    job->has_targets = job->plan.translates;
    wf_dataset_free(data);
    wf_config_free(config);
    return ok;
}

static bool read_reference(wf_decode_job *job, wf_error *err)
{
    job->has_targets = true;
    if (!read_records(job, job->reference, &job->targets, err))
        return false;
    return job->targets.count == job->inputs.count ||
           wf_fail(err,
                   "'%s' has %" PRId64 " lines, but there are %" PRId64 " inputs; it needs one "
                   "for each",
                   job->reference, job->targets.count, job->inputs.count);
}

/* Takes a path that may have been given as an option instead. */
static bool take_path(const char **path, const char *option, const char *names, wf_error *err)
{
    if (*path && option)
        return wf_fail_as(err, WF_BAD_USAGE, "give %s, not both", names);
    *path = option ? option : *path;
    return true;
}

bool wf_decode_check_single(const wf_decode_plan *plan, wf_error *err)
{
    const char *idle = plan->limit                                  ? "limit"
                       : plan->files.shards > 1                     ? "shards"
                       : !wf_same(plan->files.delimiter.text, "\n") ? "delimiter"
                                                                    : NULL;
    return !idle || wf_fail_as(err, WF_BAD_USAGE,
                               "%s has no effect here: it is for a file or a split", idle);
}

bool wf_decode_job_read(wf_decode_job *job, wf_error *err)
{
    const wf_decode_files *files = &job->plan.files;
    if (!take_path(&job->to, files->to, "`to` or decode_to_file", err) ||
        !take_path(&job->reference, files->reference, "`reference` or decode_reference", err) ||
        (!job->from && !job->split && !wf_decode_check_single(&job->plan, err)))
        return false;
    if (job->data && !job->split)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "`data` says where a split is now; to decode a file, use `from`");
    if (job->split && job->reference)
        return wf_fail_as(err, WF_BAD_USAGE, "a split has its own targets; give no reference");
    return (!job->from || read_records(job, job->from, &job->inputs, err)) &&
           (!job->split || read_split(job, err)) && (!job->reference || read_reference(job, err));
}
