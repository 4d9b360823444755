/* Medians, running other programs, and text for them to read. */
#include <assert.h>
#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/random.h"
#include "src/base/system.h"
#include "tests/bench/bench.h"
#include "tests/support/support.h"

void samples_add(samples *s, double value)
{
    assert(s->count < MAX_ROUNDS);
    int place = s->count++;
    for (; place > 0 && s->values[place - 1] > value; place--)
        s->values[place] = s->values[place - 1];
    s->values[place] = value;
}

double samples_quantile(const samples *s, double share)
{
    const double place = share * (s->count - 1);
    return (s->values[(int)floor(place)] + s->values[(int)ceil(place)]) / 2;
}

double samples_median(const samples *s)
{
    return samples_quantile(s, 0.5);
}

double children_seconds(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static void read_end(const char *path, char *text, size_t size)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return;
    if (fseek(file, 1 - (long)size, SEEK_END) != 0)
        rewind(file);
    text[fread(text, 1, size - 1, file)] = '\0';
    fclose(file);
}

/* Returns 0 if it cannot be started, with the reason as its output. */
static pid_t start_child(const char *const *words, const char *output, child *result)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output,
                                     O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY, 0600);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    char *const *arguments;
    memcpy(&arguments, &words, sizeof words); /* posix_spawnp does not change them. */
    pid_t pid;
    const int error = posix_spawnp(&pid, words[0], &files, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&files);
    if (!error)
        return pid;
    snprintf(result->output, sizeof result->output, "%s: %s\n", words[0], strerror(error));
    return 0;
}

static void await_child(pid_t pid, child *result)
{
    int status;
    struct rusage usage;
    if (wait4(pid, &status, 0, &usage) == pid && WIFEXITED(status)) {
        result->status = WEXITSTATUS(status);
        result->peak_mib = (double)usage.ru_maxrss / 1024;
    }
}

child child_run(const char *const *words)
{
    child result = {.status = -1};
    const test_path log = scratch_path("output");
    const pid_t pid = start_child(words, log.text, &result);
    if (pid) {
        await_child(pid, &result);
        read_end(log.text, result.output, sizeof result.output);
    }
    return result;
}

json_t *child_json(void)
{
    return json_load_file(scratch_path("output").text, 0, NULL);
}

/* Reads until nobody has the terminal open. */
static void follow(int terminal, double start, cue *awaited, child *result)
{
    enum { HALF = sizeof result->output / 2 };
    char *text = result->output;
    size_t length = 0;
    for (ssize_t got; (got = read(terminal, text + length, HALF - 1)) > 0;) {
        length += (size_t)got;
        text[length] = '\0';
        const char *found = awaited->seconds > 0 ? NULL : strstr(text, awaited->text);
        if (found) {
            awaited->seconds = wf_seconds() - start;
            snprintf(awaited->line, sizeof awaited->line, "%.200s", found);
        }
        if (length > HALF) {
            memmove(text, text + length - HALF, HALF + 1);
            length = HALF;
        }
    }
}

child child_watch(const char *const *words, cue *awaited)
{
    child result = {.status = -1};
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    require(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    setenv("TERM", "xterm", 1);
    const double start = wf_seconds();
    const pid_t pid = start_child(words, ptsname(terminal), &result);
    if (pid) {
        follow(terminal, start, awaited, &result);
        await_child(pid, &result);
    }
    close(terminal);
    return result;
}

const char *bench_find_peer(const char *title, const char *module)
{
    const char *named = getenv("WEFT_PYTHON");
    const char *python = named && *named ? named : "python3";
    const wf_phrase code = wf_format("import %s as peer; print(peer.__version__)", module);
    const child probe = child_run((const char *[]){python, "-Wignore", "-c", code.text, NULL});
    if (probe.status == 0) {
        printf("\npeer: %s %s", title, probe.output);
        return python;
    }
    printf("\npeer: skipped, as '%s' cannot import %s; set WEFT_PYTHON to a Python that can\n",
           python, module);
    return NULL;
}

bool bench_write_text(const char *path, int mebibytes, wf_error *err)
{
    FILE *file = fopen(path, "w");
    wf_random random = wf_random_start((wf_key){0}, wf_random_site("bench text"), 0);
    for (int64_t left = (int64_t)mebibytes << 20; file && left > 0; left--)
        fputc(' ' + (int)wf_random_below(&random, '~' - ' '), file);
    return (file && fclose(file) == 0) || wf_fail(err, "cannot write '%s'", path);
}
