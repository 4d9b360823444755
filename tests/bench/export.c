/* Writing and reading clips, beside the ffmpeg program. Both start as programs, read one file and
 * use all the cores. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/system.h"
#include "src/base/text.h"
#include "tests/bench/bench.h"
#include "tests/support/support.h"

typedef struct {
    const char *title;
    const char *lua;
    const char *ffmpeg; /* its arguments */
    const char *ours;   /* the files that they make, if any */
    const char *theirs;
} contest;

/* The settings are those of src/media/formats.c, at the usual quality. */
#define WRITING(title, name, settings)                            \
    {                                                             \
        title, "video.write(video.read('rgb.nut'), 'a" name "')", \
            "-i rgb.nut " settings " b" name, "a" name, "b" name  \
    }

static const contest contests[] = {
    WRITING("write MP4", ".mp4",
            "-c:v libx264 -preset veryfast -crf 16 -pix_fmt yuv420p -movflags +faststart"),
    WRITING("write WebM", ".webm",
            "-c:v libvpx-vp9 -b:v 0 -crf 20 -cpu-used 5 -row-mt 1 -pix_fmt yuv420p"),
    WRITING("write AVI", ".avi", "-c:v mpeg4 -qmin 2 -qmax 2 -pix_fmt yuv420p"),
    WRITING("write Matroska", ".mkv", "-c:v ffv1 -pix_fmt bgr0"),
    WRITING("write GIF", ".gif", "-vf split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none"),
    WRITING("write PNG frames", "%03d.png", "-pred sub"),
    WRITING("write JPEG frames", "%03d.jpg", "-qmin 2 -qmax 2 -pix_fmt yuvj444p"),
    /* Here ffmpeg stays in YUV, while weft's frames pass through RGB. */
    {"1080p to MP4", "video.write(video.read('short.mp4'), 'a.mp4')",
     "-i short.mp4 -preset veryfast -crf 16 -movflags +faststart b.mp4", "a.mp4", "b.mp4"},
    {"read 1080p", "c = video.read('short.mp4') for t = 1, c:size('time') do c:frame(t) end",
     "-i short.mp4 -pix_fmt rgb24 -f null -"},
    {"read 1080p at 128x72", "video.read('short.mp4', {width = 128})",
     "-i short.mp4 -s 128x72 -sws_flags area -pix_fmt rgb24 -f null -"},
};

static bool check(const child *done, const char *what, wf_error *err)
{
    return done->status == 0 || wf_fail(err, "'%s' failed: %s", what, done->output);
}

/* The arguments are separated by spaces. */
static bool run_ffmpeg(const char *arguments, wf_error *err)
{
    enum { MAX_WORDS = 48 };
    wf_phrase line = wf_format("ffmpeg -nostdin -v error -y %s", arguments);
    const char *words[MAX_WORDS + 1] = {0};
    char *rest = line.text;
    for (int i = 0; rest && i < MAX_WORDS; i++)
        words[i] = strsep(&rest, " ");
    const child done = child_run(words);
    return check(&done, arguments, err);
}

static double mebibytes(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 ? (double)status.st_size / (1 << 20) : 0;
}

static bool hold_contest(const char *weft, const contest *c, int rounds, wf_error *err)
{
    samples ours = {0};
    samples theirs = {0};
    samples ratios = {0};
    for (int round = 0; round < rounds; round++) {
        const double start = wf_seconds();
        const child done = child_run((const char *[]){weft, "-e", c->lua, NULL});
        const double middle = wf_seconds();
        if (!check(&done, c->lua, err) || !run_ffmpeg(c->ffmpeg, err))
            return false;
        const double end = wf_seconds();
        samples_add(&ours, middle - start);
        samples_add(&theirs, end - middle);
        samples_add(&ratios, (middle - start) / (end - middle));
    }
    printf("  %-22s %6.2f s %6.2f s %6.2f", c->title, samples_quantile(&ours, 0.5),
           samples_quantile(&theirs, 0.5), samples_quantile(&ratios, 0.5));
    if (mebibytes(c->ours) > 0)
        printf("   %.2f and %.2f MiB", mebibytes(c->ours), mebibytes(c->theirs));
    printf("\n");
    return true;
}

static bool compare_memory(const char *weft, const char *options, const char *out, wf_error *err)
{
    static const char *const files[] = {"short.mp4", "long.mp4"};
    double peaks[WF_COUNT(files)];
    for (int i = 0; i < WF_COUNT(files); i++) {
        const wf_phrase lua =
            wf_format("video.write(video.read('%s', {%s}), '%s')", files[i], options, out);
        const child done = child_run((const char *[]){weft, "-e", lua.text, NULL});
        if (!check(&done, lua.text, err))
            return false;
        peaks[i] = done.peak_mib;
    }
    printf("  %-22s %6.0f MiB %6.0f MiB\n", wf_format("%s %s", strchr(out, '.'), options).text,
           peaks[0], peaks[1]);
    return true;
}

static bool measure(const char *weft, int rounds, wf_error *err)
{
    bool ok = run_ffmpeg("-f lavfi -i testsrc2=1280x720:30:2 -pix_fmt rgb24 -c:v rawvideo rgb.nut",
                         err) &&
              run_ffmpeg("-f lavfi -i testsrc2=1920x1080:30:3 -preset veryfast short.mp4", err) &&
              run_ffmpeg("-stream_loop 9 -i short.mp4 -c copy long.mp4", err);
    printf("\nWriting 60 frames of 720p, and reading 90 of H.264\n  %-22s %8s %8s %6s\n", "",
           "weft", "ffmpeg", "ratio");
    for (int i = 0; ok && i < WF_COUNT(contests); i++)
        ok = hold_contest(weft, &contests[i], rounds, err);
    if (ok)
        printf("\nPeak memory, from 1080p to\n  %-22s %10s %10s\n", "", "3 s", "30 s");
    return ok && compare_memory(weft, "", "c.avi", err) &&
           compare_memory(weft, "width=960", "c.gif", err);
}

bool bench_export(const char *weft, int rounds, wf_error *err)
{
    if (!run_ffmpeg("-version", &(wf_error){0})) {
        printf("\nexport: skipped, as there is no ffmpeg program to compare with\n");
        return true;
    }
    test_path program;
    test_path home;
    if (!realpath(weft, program.text) || !getcwd(home.text, sizeof home.text) ||
        chdir(scratch_path("").text) != 0)
        return wf_fail(err, "cannot run '%s' in a scratch folder", weft);
    const bool ok = measure(program.text, rounds, err);
    return (chdir(home.text) == 0 || wf_fail(err, "cannot return to '%s'", home.text)) && ok;
}
