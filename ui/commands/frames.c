/* Continuing a clip with a stored frame predictor: the command `predict`, and what Lua shares. */
#include "ui/commands/frames.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/media/writer.h"
#include "ui/commands/export.h"
#include "ui/commands/output.h"
#include "ui/commands/pictures.h"
#include "ui/commands/predicted_clips.h"
#include "ui/commands/progress.h"
#include "ui/plot/figure.h"

enum {
    READ_ONCE_BYTES = 16 << 20, /* a clip that has no more pixels, once resized, is decoded once */
    MOST_KEPT_BYTES = 128 << 20,
};

void wf_frames_job_clear(wf_frames_job *job)
{
    for (int i = 0; i < WF_COUNT(job->outputs); i++) {
        wf_tensor_unref(job->outputs[i]);
        wf_spool_clear(&job->shown[i]);
    }
    wf_spool_clear(&job->shown_truth);
    wf_tensor_unref(job->truth);
    json_decref(job->report);
    wf_forecast_free(job->forecast);
    wf_clip_unref(job->clip);
    wf_loaded_run_clear(&job->run);
    *job = (wf_frames_job){0};
}

/* Setting up */

static bool check_target(const wf_session *session, const wf_frames_job *job, wf_error *err)
{
    if (!job->to)
        return !job->bare || wf_fail_as(err, WF_BAD_USAGE, "bare frames need a file to go to");
    if (job->from && wf_is_same_file(job->from, job->to))
        return wf_fail_as(err, WF_BAD_USAGE, "'%s' is the clip itself; write to another file",
                          job->to);
    return wf_session_check_target(session, job->to, err) &&
           ((!job->bare && wf_figure_path_is_still(job->to)) || wf_video_format_of(job->to, err));
}

static bool open_clip(wf_frames_job *job, wf_error *err)
{
    wf_read_options reading;
    wf_phrase warning;
    if (!wf_forecast_reading(&job->run.recipe, &reading, err))
        return false;
    job->clip = wf_clip_open(job->from, &reading, READ_ONCE_BYTES, &warning, err);
    if (job->clip && warning.text[0])
        wf_print_note("warning: '%s': %s", job->from, warning.text);
    return job->clip != NULL;
}

static bool presents(const wf_frames_job *job)
{
    return job->show || (job->to && !job->bare);
}

static wf_tensor *new_clip(const wf_forecast_facts *facts, int64_t count, wf_error *err)
{
    wf_frames size = facts->inputs;
    size.pixels = NULL;
    size.count = count;
    return wf_frames_to_clip(&size, err);
}

static bool check_shape(const wf_frames_job *job, wf_error *err)
{
    if (job->shape.size && !presents(job))
        return wf_fail_as(err, WF_BAD_USAGE, "a size has no effect without a presentation");
    if (job->shape.fps && !job->show && (!job->to || wf_figure_path_is_still(job->to)))
        return wf_fail_as(err, WF_BAD_USAGE, "fps has no effect without a film");
    return wf_picture_choice_check(&job->shape, err);
}

static bool make_room(wf_frames_job *job, wf_error *err)
{
    const wf_forecast_facts *facts = wf_forecast_facts_of(job->forecast);
    const int64_t most = MOST_KEPT_BYTES / (wf_frame_bytes(&facts->inputs) * facts->decodes);
    if ((job->keep || job->show) && facts->frames > wf_max_i64(most, WF_FORECAST_FRAMES))
        return wf_fail_as(
            err, WF_BAD_USAGE, "at most %s frames of this size are held in memory; for more, %s",
            wf_format_count(wf_max_i64(most, WF_FORECAST_FRAMES)).text,
            job->keep ? "write them bare to a file, or use weft predict --to FILE" : job->remedy);
    if (!job->keep)
        return true;
    for (int64_t i = 0; i < facts->decodes; i++) {
        job->outputs[i] = new_clip(facts, facts->frames, err);
        if (!job->outputs[i])
            return false;
    }
    job->truth = facts->truths > 0 ? new_clip(facts, facts->truths, err) : NULL;
    return job->truth || facts->truths == 0;
}

/* Predicting */

/* Where bare frames go: a file for each decode. */
typedef struct {
    int64_t count;
    char *paths[WF_MAX_FORECAST_DECODES];
    wf_video_writer *writers[WF_MAX_FORECAST_DECODES];
} files;

/* Of several, "out.mp4" gives "out_1.mp4", and the folder "out/" gives "out_1/". */
static char *path_of_decode(const char *to, int64_t decode, int64_t decodes, wf_error *err)
{
    const char *slash = strrchr(to, '/');
    const char *dot = strrchr(slash ? slash : to, '.');
    const char *ending = dot ? dot : slash && !slash[1] ? slash : to + strlen(to);
    wf_text path = {0};
    wf_text_add_bytes(&path, to, ending - to);
    if (decodes > 1)
        wf_text_add(&path, "_%" PRId64, decode + 1);
    wf_text_add(&path, "%s", ending);
    return wf_text_take(&path, err);
}

static bool open_files(files *f, const wf_frames_job *job, wf_error *err)
{
    const wf_forecast_facts *facts = wf_forecast_facts_of(job->forecast);
    wf_exhibit shape = {.fps = facts->fps};
    wf_choice_shape(&job->shape, &shape);
    f->count = job->bare ? facts->decodes : 0;
    for (int64_t i = 0; i < f->count; i++) {
        f->paths[i] = path_of_decode(job->to, i, f->count, err);
        if (f->paths[i] && job->from && wf_is_same_file(job->from, f->paths[i]))
            return wf_fail_as(err, WF_BAD_USAGE, "'%s' is the clip itself; write to another file",
                              f->paths[i]);
        f->writers[i] = f->paths[i] ? wf_video_writer_open(f->paths[i], shape.fps, 0, err) : NULL;
        if (!f->writers[i])
            return false;
    }
    return true;
}

/* Either of the two places may be NULL. */
static bool keep_frame(wf_tensor *clip, wf_spool *spool, int64_t time, const wf_frames *frame,
                       wf_error *err)
{
    const int64_t bytes = wf_frame_bytes(frame);
    if (clip && frame->count > 0)
        memcpy((uint8_t *)wf_tensor_edit(clip) + time * bytes, frame->pixels, (size_t)bytes);
    return !spool || wf_spool_add(spool, frame->pixels, frame->count * bytes, err);
}

static bool predict_frame(wf_frames_job *job, const files *f, int64_t time, wf_error *err)
{
    wf_frames outputs;
    wf_frames truth;
    if (!wf_forecast_next(job->forecast, &outputs, &truth, err) ||
        !keep_frame(job->truth, presents(job) ? &job->shown_truth : NULL, time, &truth, err))
        return false;
    for (int64_t i = 0; i < outputs.count; i++) {
        const wf_frames frame = wf_frames_slice(&outputs, i, 1);
        if (!keep_frame(job->outputs[i], presents(job) ? &job->shown[i] : NULL, time, &frame,
                        err) ||
            (i < f->count && !wf_video_writer_add(f->writers[i], &frame, err)))
            return false;
    }
    return true;
}

static bool predict_frames(wf_frames_job *job, wf_error *err)
{
    const int64_t frames = job->options.frames;
    files f = {0};
    wf_meter meter = {0};
    const wf_watcher watcher = wf_meter_watcher(&meter);
    bool ok = open_files(&f, job, err);
    for (int64_t t = 0; ok && t < frames; t++) {
        ok = predict_frame(job, &f, t, err);
        watcher.progress(watcher.context,
                         &(wf_progress){t + 1, frames, (double)(t + 1), "frames", "predicting"});
    }
    wf_meter_finish(&meter);
    for (int64_t i = 0; i < f.count; i++) {
        ok = ok && wf_finish_bare(f.writers[i], f.paths[i], err);
        if (ok)
            wf_print_note("wrote %s", f.paths[i]);
        wf_video_writer_free(f.writers[i]);
        free(f.paths[i]);
    }
    return ok;
}

static bool present(const wf_frames_job *job, wf_error *err)
{
    const wf_forecast_facts *facts = wf_forecast_facts_of(job->forecast);
    const wf_phrase title = wf_frames_title(job->id, &job->run);
    wf_predictions all = {title.text,     facts->inputs,     job->shown,
                          facts->decodes, &job->shown_truth, facts->fps};
    all.shape = job->shape;
    for (wf_score score = 0; score < WF_SCORES; score++) {
        all.scores[score] = wf_forecast_scores(job->forecast, score, false);
        all.repeated[score] = wf_forecast_scores(job->forecast, score, true);
    }
    const char *to = job->bare ? NULL : job->to;
    if (to && !wf_present_predictions(&all, (wf_destination){to}, "", err))
        return false;
    if (to)
        wf_print_note("wrote %s", to);
    return !job->show || wf_present_predictions(&all, (wf_destination){0}, job->remedy, err);
}

wf_phrase wf_frames_title(int64_t id, const wf_loaded_run *run)
{
    return wf_format("%s, run %" PRId64 ", step %s", run->recipe.model, id,
                     wf_format_count(run->step).text);
}

bool wf_session_continue_clip(wf_session *session, int64_t id, wf_frames_job *job, wf_error *err)
{
    job->id = id;
    if (!check_target(session, job, err) || !check_shape(job, err) ||
        !wf_session_load_model(session, id, &job->run, err) || (!job->clip && !open_clip(job, err)))
        return false;
    job->forecast =
        wf_forecast_open(&job->run.recipe, &job->run.checkpoint, job->clip, &job->options, err);
    wf_bundle_clear(&job->run.checkpoint);
    return job->forecast && make_room(job, err) && predict_frames(job, err) &&
           wf_frames_job_score(job, err) && (!presents(job) || present(job, err));
}

/* The command */

static bool read_start(const char *text, int64_t *start, wf_error *err)
{
    int64_t frame = 1;
    if (text && wf_same(text, "end"))
        frame = WF_FORECAST_AT_END + 1;
    else if (text && !(wf_parse_integer(text, &frame) && frame >= 1))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "--start takes a frame's number from 1, or 'end', but found '%.200s'",
                          text);
    *start = frame - 1;
    return true;
}

static bool read_job(const wf_session *session, int64_t id, const wf_arguments *arguments,
                     wf_frames_job *job, wf_error *err)
{
    const char *const *flags =
        WF_WORDS("--from", "--to", "--start", "--frames", "--outputs", "--temperature", "--seed",
                 "--size", "--fps", "--bare", "--json", "--mesh", "--layout");
    job->options = (wf_forecast_options){
        .frames = wf_argument_integer(arguments, "--frames", WF_FORECAST_FRAMES),
        .decodes = wf_argument_integer(arguments, "--outputs", 1),
        .temperature = wf_argument_real(arguments, "--temperature", 0),
        .seed = (uint64_t)wf_argument_integer(arguments, "--seed", WF_FORECAST_SEED),
        .mesh = wf_argument_text(arguments, "--mesh"),
        .layout = wf_argument_text(arguments, "--layout"),
    };
    job->from = wf_argument_text(arguments, "--from");
    job->to = wf_argument_text(arguments, "--to");
    job->bare = wf_argument_given(arguments, "--bare");
    job->shape.size = wf_argument_text(arguments, "--size");
    job->shape.fps = wf_argument_text(arguments, "--fps");
    job->remedy = "add --to FILE.mp4";
    job->show = !job->to && !wf_argument_given(arguments, "--json");
    if (!job->from)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "give the clip to continue with --from FILE; for the run's own held-out "
                          "clips: %s",
                          wf_session_advice(session, "decode %" PRId64, id).text);
    if (wf_argument_given(arguments, "--seed") && job->options.temperature == 0)
        wf_print_note("warning: --seed has no effect unless --temperature is above 0");
    return wf_arguments_within(arguments, flags, "a frame predictor", err) &&
           read_start(wf_argument_text(arguments, "--start"), &job->options.start, err);
}

static bool print_scores(const wf_frames_job *job, wf_error *err)
{
    wf_text out = {0};
    wf_frames_job_describe(job, &out);
    wf_text_add(&out, "\n");
    return wf_print(&out, err);
}

static bool predict(wf_session *session, int64_t id, const wf_arguments *arguments, wf_error *err)
{
    wf_frames_job job = {0};
    const bool ok =
        read_job(session, id, arguments, &job, err) &&
        wf_session_continue_clip(session, id, &job, err) &&
        (wf_argument_given(arguments, "--json") ? wf_print_json(json_incref(job.report), err)
                                                : print_scores(&job, err));
    if (ok && job.show)
        wf_pictures_wait(session, (wf_destination){0});
    wf_frames_job_clear(&job);
    return ok;
}

static bool check(const wf_recipe *recipe, const wf_predict_request *request, wf_error *err)
{
    const char *to = request->to;
    wf_read_options reading;
    if (!request->from)
        return wf_fail_as(err, WF_BAD_USAGE, "give the clip to continue with --from FILE");
    if ((to && !wf_figure_path_is_still(to) && !wf_video_format_of(to, err)) ||
        !wf_forecast_reading(recipe, &reading, err))
        return false;
    wf_clip *clip = wf_clip_open(request->from, &reading, 0, &(wf_phrase){0}, err);
    const bool ok = clip != NULL;
    wf_clip_unref(clip);
    return ok;
}

const wf_model_commands wf_frame_commands = {"clips", wf_frames_decode, predict, check};
