/* The records that decoding writes, and the names of their files. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/system.h"
#include "ui/commands/decoding.h"
#include "ui/commands/export.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"

/* The files of a job, in the order of `written`. */
typedef enum { DECODES, INPUTS, TARGETS } role;

static const char *const endings[] = {"decodes", "inputs", "targets"};

/* Names */

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* "tatoeba" for "/data/tatoeba:en-de", and "plays" for "plays.txt.gz". */
static wf_phrase data_name(const wf_recipe *recipe)
{
    const char *name = last_part(recipe->data ? recipe->data : "");
    const int length = (int)strcspn(name, ".:");
    return length > 0 ? wf_format("%.*s", length, name) : wf_format("data");
}

/* "beam4.alpha0.6." */
static wf_phrase search_name(const wf_search_spec *search)
{
    const wf_phrase alpha = wf_format_real(search->alpha);
    return wf_format("beam%" PRId64 ".alpha%s%s.", wf_max_i64(search->beam, 1), alpha.text,
                     strpbrk(alpha.text, ".e") ? "" : ".0");
}

/* Whether the names say what was decoded, and how. */
static bool has_long_names(const wf_decode_job *job)
{
    return is_folder(job->to) || (job->split && job->plan.files.to);
}

/* Of a split: the files have a record for each output, and so line up. */
static bool is_aligned(const wf_decode_job *job)
{
    return job->written.count > 1;
}

static void add_long_name(const wf_decode_job *job, role which, wf_text *name)
{
    const wf_recipe *recipe = &job->run.recipe;
    const wf_phrase search = search_name(&job->plan.search);
    const char *shard = job->plan.files.suffix.text;
    const char *named = strstr(last_part(job->to), wf_format("%sdecodes", search.text).text);
    if (named && !is_folder(job->to)) {
        const char *ending = named + strlen(search.text);
        wf_text_add(name, "%.*s%s%s%s", (int)(ending - job->to), job->to, endings[which],
                    ending + strlen(endings[DECODES]), shard);
        return;
    }
    const char *input = job->from ? last_part(job->from) : job->split ? job->split : "prompt";
    wf_text_add(name, "%s", job->to);
    if (is_folder(job->to))
        wf_text_add(name, "%s%s", *last_part(job->to) ? "/" : "", input);
    wf_text_add(name, "%s.transformer.%s.%s.%s%s", shard, recipe->model, data_name(recipe).text,
                search.text, endings[which]);
}

/* So that a long decoding is not lost for want of a folder, and no input is overwritten. */
static bool check_path(const wf_session *session, const wf_decode_job *job, const char *path,
                       wf_error *err)
{
    const char *const sources[] = {job->from, job->reference};
    for (int i = 0; i < WF_COUNT(sources); i++)
        if (sources[i] && wf_is_same_file(path, sources[i]))
            return wf_fail(err, "'%s' is being read; write to another file", path);
    wf_text folder = {0};
    wf_text_add(&folder, "%.*s.", (int)(last_part(path) - path), path);
    const bool writable = access(path, W_OK) == 0 || access(wf_text_string(&folder), W_OK) == 0;
    const int cause = errno;
    wf_text_clear(&folder);
    return writable
               ? wf_session_check_target(session, path, err)
               : wf_fail(err,
                         "cannot write '%s': %s; choose a folder that exists and can be written",
                         path, strerror(cause));
}

bool wf_decode_job_name_files(const wf_session *session, wf_decode_job *job, wf_error *err)
{
    if (!job->to)
        return true;
    const bool long_names = has_long_names(job);
    const bool several = long_names && job->split && !job->json;
    const role last = !several ? DECODES : job->has_targets ? TARGETS : INPUTS;
    bool ok = true;
    for (role which = DECODES; ok && which <= last; which++) {
        wf_text name = {0};
        if (long_names)
            add_long_name(job, which, &name);
        else
            wf_text_add(&name, "%s%s", job->to, job->plan.files.suffix.text);
        char *path = wf_text_take(&name, err);
        ok = path && check_path(session, job, path, err) &&
             wf_lines_add(&job->written, path, strlen(path), err);
        free(path);
    }
    return ok;
}

/* Records */

/* Returns whether the text, as it was added, holds the delimiter. */
static bool add_field(const wf_decode_job *job, const char *text, int64_t length, wf_text *out)
{
    const char *delimiter = job->plan.files.delimiter.text;
    const int64_t start = out->length;
    (wf_same(delimiter, "\n") ? wf_text_add_line : wf_text_add_safe)(out, text, length);
    return strstr(wf_text_string(out) + start, delimiter) != NULL;
}

static bool add_output(const wf_decode_job *job, int64_t input, int64_t rank, wf_text *out)
{
    wf_text text = {0};
    wf_decode_job_add_text(job, input, rank, &text);
    const bool clashes = add_field(job, wf_text_string(&text), text.length, out);
    wf_text_clear(&text);
    if (job->plan.scores)
        wf_text_add(out, "\t%.2f", job->decoded.outputs[input].items[rank].score);
    return clashes;
}

static void add_records(const wf_decode_job *job, role which, wf_text *out)
{
    const wf_lines *given = which == INPUTS ? &job->inputs : &job->targets;
    int64_t clashes = 0;
    for (int64_t i = 0; i < job->decoded.count; i++) {
        const int64_t count = job->decoded.outputs[i].count;
        for (int64_t rank = 0; rank < count; rank++) {
            clashes += which == DECODES
                           ? add_output(job, i, rank, out)
                           : add_field(job, given->items[i], (int64_t)strlen(given->items[i]), out);
            const bool ends = is_aligned(job) || rank + 1 == count;
            wf_text_add(out, "%s", ends ? job->plan.files.delimiter.text : "\t");
        }
    }
    if (clashes > 0)
        wf_watcher_note(wf_terminal_notes(), true,
                        "the delimiter is inside %s of the %s, so the records will not line up; "
                        "choose another, or JSON",
                        wf_format_count(clashes).text, endings[which]);
}

void wf_decode_job_add_lines(const wf_decode_job *job, wf_text *out)
{
    add_records(job, DECODES, out);
}

static char *file_text(const wf_decode_job *job, role which, wf_error *err)
{
    if (job->json)
        return wf_json_file_text(wf_decode_job_json(job), err);
    wf_text records = {0};
    add_records(job, which, &records);
    return wf_text_take(&records, err);
}

bool wf_decode_job_write(const wf_decode_job *job, wf_error *err)
{
    bool ok = true;
    for (int64_t i = 0; ok && i < job->written.count; i++) {
        char *text = file_text(job, (role)i, err);
        ok = text && wf_write_file(job->written.items[i], text, strlen(text), err);
        free(text);
    }
    return ok;
}
