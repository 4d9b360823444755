/* K-FAC against Adam on the deep autoencoder: kfac.lua, for a few seeds. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "src/base/memory.h"
#include "src/base/text.h"
#include "tests/bench/bench.h"
#include "tests/support/support.h"

#define IMAGES "/usr/share/datasets/fashion-mnist"

enum { MOST_SEEDS = 3 };

bool bench_kfac(const char *weft, int rounds, wf_error *err)
{
    static const char marker[] = "row: ";
    if (access(IMAGES, R_OK) != 0) {
        printf("\nkfac: skipped, as there is no Fashion-MNIST in " IMAGES "\n");
        return true;
    }
    printf("\nThe deep autoencoder on Fashion-MNIST, to a loss below 226\n"
           "  %4s %11s %9s %9s %9s %9s %7s %7s\n",
           "seed", "K-FAC, 200", "its steps", "time", "Adam's", "time", "rate", "ratio");
    for (int seed = 0; seed < wf_min_i64(rounds, MOST_SEEDS); seed++) {
        const child done = child_run((const char *[]){
            weft, "run", "--db", scratch_path("kfac.db").text,
            source_path("tests/bench/kfac.lua").text, IMAGES, wf_format("%d", seed).text, NULL});
        const char *row = done.status == 0 ? strstr(done.output, marker) : NULL;
        if (!row)
            return wf_fail(err, "kfac.lua gave no figures:\n%s", done.output);
        row += strlen(marker);
        printf("  %.*s\n", (int)strcspn(row, "\n"), row);
    }
    return true;
}
