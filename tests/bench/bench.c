/* bench WEFT [ROUNDS] [PART [ROW...]]: what ./dev bench runs. */
#include "tests/bench/bench.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "src/base/system.h"
#include "src/base/text.h"
#include "src/kernels/kernels.h"

static wf_phrase cpu_name(void)
{
    wf_phrase name = {"an unknown CPU"};
    FILE *file = fopen("/proc/cpuinfo", "r");
    if (!file)
        return name;
    char line[sizeof name.text];
    while (fgets(line, sizeof line, file))
        if (sscanf(line, "model name : %255[^\n]", name.text) == 1)
            break;
    fclose(file);
    return name;
}

static bool wanted(const char *part, const char *name)
{
    return !part || strcmp(part, name) == 0;
}

/* A NULL part is all of them. */
static bool run(const char *weft, int rounds, const char *part, char *const *rows, wf_error *err)
{
    printf("weft %s with the %s kernels, on %d cores of %s\n", wf_version(),
           wf_kernel_set_active()->name, wf_core_count(), cpu_name().text);
    if (wanted(part, "prompt"))
        bench_prompt(rounds);
    return (!wanted(part, "plots") || bench_plotting(rounds, err)) &&
           (!wanted(part, "store") || bench_catalog(rounds, err)) &&
           (!wanted(part, "kernels") || bench_products(err)) &&
           (!wanted(part, "speed") || bench_speed(weft, rounds, rows, err)) &&
           (!wanted(part, "layouts") || bench_layouts(rounds, rows, err)) &&
           (!wanted(part, "posteriors") || bench_posteriors(weft, rounds, err)) &&
           (!wanted(part, "kfac") || bench_kfac(weft, rounds, err)) &&
           (!wanted(part, "dashboard") || bench_watching(rounds, err)) &&
           (!wanted(part, "export") || bench_export(weft, rounds, err)) &&
           (!wanted(part, "checkpoints") || bench_checkpoints(err));
}

int main(int argc, char **argv)
{
    static const char parts[] =
        " prompt plots store kernels speed layouts posteriors kfac dashboard export checkpoints ";
    char *const *words = argv + (argc < 2 ? argc : 2);
    int64_t rounds = 5;
    if (*words && isdigit((unsigned char)**words) && !wf_parse_integer(*words++, &rounds))
        rounds = 0;
    const char *part = *words ? *words++ : NULL;
    if (argc < 2 || rounds < 1 || rounds > MAX_ROUNDS ||
        (part && !strstr(parts, wf_format(" %s ", part).text)) ||
        (*words && !wanted(part, "speed") && !wanted(part, "layouts"))) {
        fprintf(stderr,
                "usage: ./dev bench [ROUNDS] [PART | speed ROW... | layouts MODEL...], with 1 to "
                "%d rounds; the parts "
                "are:%s\n",
                MAX_ROUNDS, parts);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    wf_error err = {0};
    if (run(argv[1], (int)rounds, part, words, &err))
        return 0;
    fprintf(stderr, "bench: %s\n", err.message);
    return 1;
}
