#include "tests/support/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/memory.h"

enum { MOST_WORDS = 64, COULD_NOT_START = 127 };

static wf_arena kept; /* everything that was read */

void scratch_write(const char *name, const char *text)
{
    FILE *file = fopen(scratch_path(name).text, "wb");
    require(file);
    require(fputs(text, file) >= 0);
    require(fclose(file) == 0);
}

const char *scratch_read(const char *name)
{
    FILE *file = fopen(scratch_path(name).text, "rb");
    struct stat status;
    require(file && fstat(fileno(file), &status) == 0);
    wf_error err = {0};
    char *text = wf_arena_alloc(&kept, status.st_size + 1, 1, &err);
    assert_ok(text, err);
    require(fread(text, 1, (size_t)status.st_size, file) == (size_t)status.st_size);
    fclose(file);
    return text;
}

bool scratch_exists(const char *name)
{
    return access(scratch_path(name).text, F_OK) == 0;
}

int remove_store(void **state)
{
    (void)state;
    const char *const files[] = {"weft.db", "weft.db-wal", "weft.db-shm"};
    for (int i = 0; i < WF_COUNT(files); i++)
        if (unlink(scratch_path(files[i]).text) != 0 && errno != ENOENT)
            return -1;
    return 0;
}

static wf_phrase stream_name(int number, const char *stream)
{
    return wf_format(".%s-%d", stream, number);
}

static bool redirect(int stream, const char *path, int flags)
{
    const int file = open(path, flags | O_CLOEXEC, 0600);
    return file >= 0 && dup2(file, stream) == stream;
}

/* The first terminal that a new session opens is the one whose Ctrl-C it gets. */
static bool attach(const char *terminal)
{
    return setsid() >= 0 && redirect(STDIN_FILENO, terminal, O_RDWR) &&
           dup2(STDIN_FILENO, STDOUT_FILENO) >= 0 && dup2(STDIN_FILENO, STDERR_FILENO) >= 0;
}

/* In the child. */
static _Noreturn void become_program(const program_options *options, int number,
                                     const char *const *words)
{
    char *arguments[2 * MOST_WORDS + 2] = {0};
    int count = 0;
    for (int i = 0; options->launcher && i < MOST_WORDS && options->launcher[i]; i++)
        arguments[count++] = strdup(options->launcher[i]);
    arguments[count++] = strdup(WF_PROGRAM);
    for (int i = 0; i < MOST_WORDS && words[i]; i++)
        arguments[count++] = strdup(words[i]);
    /* A failed test leaves nothing running. A launcher must live to end what it started. */
    prctl(PR_SET_PDEATHSIG, options->launcher ? SIGTERM : SIGKILL);
    signal(SIGINT, SIG_DFL);
    unsetenv("WEFT_DB");
    unsetenv("WEFT_PLUGIN_PATH");
    unsetenv("DISPLAY");
    unsetenv("WAYLAND_DISPLAY");
    if (options->variable)
        putenv(strdup(options->variable));
    const wf_phrase out = stream_name(number, "out");
    if (chdir(scratch_path("").text) == 0 &&
        redirect(STDIN_FILENO, stream_name(number, "in").text, O_RDONLY) &&
        redirect(STDOUT_FILENO, options->output ? options->output : out.text, O_WRONLY | O_CREAT) &&
        redirect(STDERR_FILENO, stream_name(number, "err").text, O_WRONLY) &&
        (!options->terminal || attach(options->terminal)))
        execv(arguments[0], arguments);
    perror(arguments[0]);
    _exit(COULD_NOT_START);
}

program program_start(const program_options *options, const char *const *words)
{
    static const program_options plain = {0};
    static int started;
    options = options ? options : &plain;
    const int number = ++started;
    scratch_write(stream_name(number, "in").text, options->input ? options->input : "");
    scratch_write(stream_name(number, "out").text, "");
    scratch_write(stream_name(number, "err").text, "");
    const pid_t pid = fork();
    require(pid >= 0);
    if (pid == 0)
        become_program(options, number, words);
    return (program){pid, number};
}

program_result program_wait(program running)
{
    int status = 0;
    require(waitpid(running.pid, &status, 0) == running.pid);
    return (program_result){
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
        .out = scratch_read(stream_name(running.number, "out").text),
        .err = scratch_read(stream_name(running.number, "err").text),
    };
}

program_result program_run(const program_options *options, const char *const *words)
{
    return program_wait(program_start(options, words));
}

program_result check_status(program_result result, int status, const char *file, int line)
{
    if (result.status != status)
        test_fail_at(file, line, "weft ended with %d, not %d, saying: %s", result.status, status,
                     result.err);
    return result;
}

json_t *program_json(program_result result)
{
    json_error_t error;
    json_t *document = json_loads(result.out, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    if (!document)
        test_fail("%s in the output: %s", error.text, result.out);
    return document;
}
