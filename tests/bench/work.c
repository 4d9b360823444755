/* Has weft or a peer do a piece of work, as a user would, and reads what it says of its speed. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/names.h"
#include "src/base/system.h"
#include "src/models/pretrained/folder.h"
#include "tests/bench/speed.h"
#include "tests/support/mpirun.h"

enum { PROMPTS = 8 };

/* The number in the last "12,345 tokens/s" or the like; 0 if there is none. */
static double last_rate(const char *text)
{
    static const char *const units[] = {" tokens/s", " frames/s", " examples/s"};
    const char *end = text;
    for (int i = 0; i < WF_COUNT(units); i++)
        for (const char *next = end; (next = strstr(next, units[i])); next++)
            end = next;
    const char *start = end;
    while (start > text && (isdigit((unsigned char)start[-1]) || strchr(",.", start[-1])))
        start--;
    char digits[32] = "";
    for (int count = 0; start < end && count < WF_COUNT(digits) - 1; start++)
        if (*start != ',')
            digits[count++] = *start;
    return strtod(digits, NULL);
}

static bool take_reading(const child *run, const work *w, double rate, reading *out, wf_error *err)
{
    if (run->status != 0 || !(rate > 0))
        return wf_fail(err, "%s gave no rate:\n%s", w->preset ? w->preset : w->pretrained.task,
                       run->output);
    *out = (reading){{[RATE] = rate, [STEP_TIME] = w->units / rate, [PEAK_MEMORY] = run->peak_mib}};
    return true;
}

/* The evaluation at the end is not timed, so it is kept short. */
static wf_phrase settings_of(const work *w)
{
    return wf_format("eval_examples=16,%s%s", w->bfloat16 ? "precision=bfloat16," : "",
                     w->settings ? w->settings : "");
}

/* The first line of progress comes some steps after the first, and has their rate. NaN if the run
 * ended too soon to show one. */
static double first_step_seconds(const cue *progress, const work *w)
{
    if (progress->seconds == 0)
        return NAN;
    const double later_steps = strtod(progress->line + strlen(progress->text), NULL) - 1;
    const double rate = last_rate(progress->line);
    return progress->seconds - (rate > 0 ? later_steps * w->units / rate : 0);
}

static bool train(const char *weft, const work *w, int steps, reading *out, wf_error *err)
{
    const wf_phrase name = wf_format("%d-mib.txt", w->text_mib);
    const test_path text = scratch_path(name.text);
    if (w->text_mib > 0 && !scratch_exists(name.text) &&
        !bench_write_text(text.text, w->text_mib, err))
        return false;
    const test_path store = scratch_path("weft.db");
    const wf_phrase settings = settings_of(w);
    const wf_phrase count = wf_format("%d", steps);
    cue progress = {"\033[Kstep "};
    remove_store(NULL);
    const char *const *words =
        WORDS(weft, "train", w->preset, "--data", w->text_mib > 0 ? text.text : "moving_shapes",
              "--steps", count.text, "--hparams", settings.text, "--db", store.text,
              w->mesh ? "--mesh" : NULL, w->mesh, "--layout", w->layout);
    mpirun_command launched;
    mpirun_compose(&launched, w->ranks, &(mpirun_options){.tcp = w->tcp}, words);
    const child run = child_watch(w->ranks > 0 ? launched.words : words, &progress);
    if (!take_reading(&run, w, last_rate(run.output), out, err))
        return false;
    out->of[START_TIME] = first_step_seconds(&progress, w);
    return true;
}

/* Each prompt is one token, and is continued on its own. */
static bool decode(const char *weft, const work *w, reading *out, wf_error *err)
{
    char prompts[2 * PROMPTS + 1] = "";
    for (int i = 0; i < 2 * PROMPTS; i++)
        prompts[i] = (char)(i % 2 ? '\n' : 'a' + i);
    scratch_write("prompts", prompts);
    const test_path from = scratch_path("prompts");
    const test_path to = scratch_path("decodes");
    const test_path store = scratch_path("weft.db");
    const wf_phrase search = w->beam > 1 ? wf_format(",beam=%d", w->beam) : (wf_phrase){0};
    const wf_phrase options = wf_format("batch_size=1,length=%d%s", w->steps, search.text);
    const child run = child_run(WORDS(weft, "decode", "last", "--from", from.text, "--to", to.text,
                                      "--hparams", options.text, "--db", store.text));
    return take_reading(&run, w, last_rate(run.output), out, err);
}

/* Pretrained models */

static test_path data_of(const encoding *e)
{
    const char *folder = getenv("WEFT_DATA");
    test_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder ? folder : "", e->data ? e->data : "");
    return path;
}

const char *work_obstacle(const work *w)
{
    const encoding *e = &w->pretrained;
    if (w->bfloat16 && !wf_kernel_set_active()->bfloat16)
        return "this CPU, or this kernel set, has no instructions for bfloat16";
    if (!e->task)
        return w->ranks > 0 ? mpirun_obstacle() : NULL;
    if (e->data && access(data_of(e).text, R_OK) != 0)
        return wf_intern(wf_format("$WEFT_DATA has no %s", e->data).text, &(wf_error){0});
    wf_model_folder folder = {0};
    const bool there = wf_model_folder_open(&folder, e->model, &(wf_error){0});
    wf_model_folder_clear(&folder);
    return there ? NULL : wf_intern(wf_format("%s is not cached", e->model).text, &(wf_error){0});
}

static bool copy_lines(const char *from, const char *to, int count, wf_error *err)
{
    FILE *in = fopen(from, "r");
    FILE *out = in ? fopen(to, "w") : NULL;
    for (int c; out && count > 0 && (c = fgetc(in)) != EOF; count -= c == '\n')
        fputc(c, out);
    if (in)
        fclose(in);
    return (out && fclose(out) == 0) || wf_fail(err, "cannot copy '%s' to '%s'", from, to);
}

/* One epoch of the first examples, so that both sides meet the same lengths. What is held out is
 * not timed, so it is kept short. */
static bool tune(const char *weft, const work *w, reading *out, wf_error *err)
{
    const encoding *e = &w->pretrained;
    const test_path data = scratch_path("train.tsv");
    const test_path held_out = scratch_path("held-out.tsv");
    const test_path store = scratch_path("weft.db");
    if (!copy_lines(data_of(e).text, data.text, 1 + e->examples, err))
        return false;
    scratch_write("held-out.tsv", "sentence\tlabel\nA fine film.\t1\nA dull one.\t0\n");
    remove_store(NULL);
    const child run = child_run(WORDS(weft, "train", "classify", "--init-checkpoint", e->model,
                                      "--data", data.text, "--eval-data", held_out.text,
                                      "--hparams", "batch_size=32,epochs=1", "--db", store.text));
    remove_store(NULL);
    const char *end = strstr(run.output, " done at step ");
    const wf_phrase line = wf_format("%.*s", end ? (int)strcspn(end, "\n") : 0, end ? end : "");
    return take_reading(&run, w, last_rate(line.text), out, err);
}

/* The time runs to the end of the process. */
static bool infer(const char *weft, const work *w, reading *out, wf_error *err)
{
    const encoding *e = &w->pretrained;
    cue begin = {"begin"};
    const double start = wf_seconds();
    const child run =
        child_watch(WORDS(weft, "run", "--db", scratch_path("weft.db").text,
                          source_path("tests/bench/encoders.lua").text, e->task, e->model,
                          data_of(e).text, wf_format("%d", e->examples).text),
                    &begin);
    return take_reading(&run, w, e->examples / (wf_seconds() - start - begin.seconds), out, err);
}

/* Either side */

bool work_in_weft(const char *weft, const work *w, reading *out, wf_error *err)
{
    if (w->pretrained.task)
        return (wf_same(w->pretrained.task, "tune") ? tune : infer)(weft, w, out, err);
    if (w->beam == 0)
        return train(weft, w, w->steps, out, err);
    return train(weft, w, 2, out, err) && decode(weft, w, out, err);
}

static child run_peer(const char *python, const char *peer, const work *w, cue *first)
{
    const encoding *e = &w->pretrained;
    if (e->task)
        return child_run(WORDS(python, "-B", source_path("tests/bench/peers/encoders.py").text,
                               e->task, peer, e->model, data_of(e).text,
                               wf_format("%d", e->examples).text));
    const test_path script =
        source_path(w->beam ? "tests/bench/peers/decode.py" : "tests/bench/peers/train_step.py");
    const wf_phrase steps = wf_format("%d", w->steps);
    const wf_phrase beam = wf_format("%d", w->beam);
    const char *precision = w->bfloat16 ? "bfloat16" : "float32";
    return child_watch(
        w->beam ? WORDS(python, "-B", script.text, peer, beam.text, steps.text)
                : WORDS(python, "-B", script.text, w->preset, peer, precision, steps.text),
        first);
}

bool work_in_peer(const char *python, const char *peer, const work *w, reading *out, wf_error *err)
{
    cue first = {"step 1"};
    const child run = run_peer(python, peer, w, &first);
    static const char marker[] = "seconds: ";
    const char *line = strstr(run.output, marker);
    const double rate = line ? w->units / strtod(line + strlen(marker), NULL) : 0;
    if (!take_reading(&run, w, rate, out, err))
        return false;
    out->of[START_TIME] = first.seconds;
    return true;
}

bool work_plan(const char *weft, const work *w, work_cost *out, wf_error *err)
{
    const wf_phrase settings = settings_of(w);
    const child run = child_run(WORDS(weft, "plan", w->preset, "--hparams", settings.text, "--mesh",
                                      "data:1", "--layout", "batch:data", "--json"));
    json_t *plan = child_json();
    double bytes = 0;
    const bool ok = plan && json_unpack(plan, "{s[{sF}] s{sF}}", "devices", "flops", &out->flops,
                                        "memory", "weights", &bytes) == 0;
    json_decref(plan);
    out->weight_bytes = (int64_t)bytes;
    return ok || wf_fail(err, "%s gave no plan:\n%s", w->preset, run.output);
}
