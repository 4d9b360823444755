/* Medians, and running other programs. */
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

child child_run(const char *const *words)
{
    child result = {.status = -1};
    const test_path log = scratch_path("output");
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.text, O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    char *const *arguments;
    memcpy(&arguments, &words, sizeof words); /* posix_spawnp does not change them. */
    pid_t pid;
    const int error = posix_spawnp(&pid, words[0], &files, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&files);
    if (error) {
        snprintf(result.output, sizeof result.output, "%s: %s\n", words[0], strerror(error));
        return result;
    }
    int status;
    struct rusage usage;
    if (wait4(pid, &status, 0, &usage) == pid && WIFEXITED(status)) {
        result.status = WEXITSTATUS(status);
        result.peak_mib = (double)usage.ru_maxrss / 1024;
    }
    read_end(log.text, result.output, sizeof result.output);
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
