/* The prompt, on a pseudo-terminal: how soon it is up, what it costs idle, how soon Ctrl-C is
 * obeyed, and what temporary tensors leave behind. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "src/base/system.h"
#include "tests/bench/bench.h"
#include "tests/support/terminal.h"

#define RAMP                                                               \
    "function ramp(n, dim) local t = {} for i = 1, n do t[i] = i / n end " \
    "return tensor(t, dim) end "
#define TEXT "data.string(('warp and weft '):rep(9999))"

static const struct {
    const char *name;
    const char *set_up;
    const char *work;
} long_work[] = {
    {"a Lua loop", "", "while true do end"},
    {"a product of 4096^3", RAMP "a = ramp(4096, 'i') + ramp(4096, 'k') b = a:rename{i = 'j'}",
     "while true do dot(a, b, 'k') end"},
    {"exp of 16 million", RAMP "a = ramp(4096, 'i') + ramp(4096, 'k')",
     "while true do a:exp() end"},
    {"sampling", "m = joint.named{w = dist.normal(0, 1):over{i = 10000}}",
     "infer(m, {warmup = 1e6, draws = 10})"},
    {"training moe_tiny", "", "train('moe_tiny', " TEXT ", {steps = 1e6})"},
    {"training bench_dense, batch 64", "",
     "train(config('bench_dense', {batch_size = 64}), " TEXT ", {steps = 1e6})"},
};

static void print_row(const char *name, const samples *s, const char *unit)
{
    printf("%-48s %8.1f %8.1f  %s\n", name, samples_quantile(s, 0.5), samples_quantile(s, 1), unit);
}

static void leave(terminal *t)
{
    terminal_type(t, "\004");
    terminal_close(t);
}

static double processor_seconds(pid_t pid)
{
    clockid_t clock = 0;
    struct timespec used = {0};
    require(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static double resident_kib(pid_t pid)
{
    char line[256] = "";
    FILE *file = fopen(wf_format("/proc/%d/statm", (int)pid).text, "r");
    require(file && fgets(line, sizeof line, file));
    fclose(file);
    return strtod(line + strcspn(line, " "), NULL) * (double)sysconf(_SC_PAGESIZE) / 1024;
}

static void measure_quiet(int rounds)
{
    static const char loop[] = "for i = 1, %d do local y = x + i end";
    samples start = {0};
    samples idle = {0};
    samples growth = {0};
    for (int round = 0; round < rounds; round++) {
        const double began = wf_seconds();
        terminal *t = terminal_open();
        samples_add(&start, (wf_seconds() - began) * 1e3);
        usleep(50 * 1000);
        const double used = processor_seconds(t->running.pid);
        sleep(1);
        samples_add(&idle, (processor_seconds(t->running.pid) - used) * 1e3);
        terminal_enter(t, RAMP "x = ramp(1000, 'i')");
        terminal_enter(t, wf_format(loop, 1000).text);
        const double resident = resident_kib(t->running.pid);
        terminal_enter(t, wf_format(loop, 100000).text);
        samples_add(&growth, resident_kib(t->running.pid) - resident);
        leave(t);
    }
    print_row("start, to the first prompt", &start, "ms");
    print_row("CPU in an idle second", &idle, "ms");
    print_row("growth over 100,000 temporaries of 8 kB", &growth, "KiB");
}

static void measure_interrupt(int index, int rounds)
{
    samples delay = {0};
    terminal *t = terminal_open();
    terminal_enter(t, long_work[index].set_up);
    for (int round = 0; round < rounds; round++) {
        terminal_type(t, wf_format("%s\r", long_work[index].work).text);
        usleep((useconds_t)(1500 + 137 * round) * 1000);
        const double began = wf_seconds();
        terminal_type(t, "\003");
        terminal_expect(t, "interrupted");
        terminal_expect(t, "weft> ");
        samples_add(&delay, (wf_seconds() - began) * 1e3);
    }
    leave(t);
    print_row(wf_format("Ctrl-C in %s", long_work[index].name).text, &delay, "ms");
}

void bench_prompt(int rounds)
{
    printf("\n%-48s %8s %8s\n", "The prompt", "median", "worst");
    measure_quiet(rounds);
    for (int i = 0; i < WF_COUNT(long_work); i++)
        measure_interrupt(i, rounds);
}
