/* A checkpoint of one huge tensor, split over two devices: its time, and the memory that it adds.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/system.h"
#include "src/run/checkpoint.h"
#include "storage/store.h"
#include "tests/bench/bench.h"

enum { ROWS = 16384, COLUMNS = 32768 }; /* of float32: 2 GiB */

static double status_mib(const char *field)
{
    double kib = 0;
    char line[256];
    FILE *file = fopen("/proc/self/status", "r");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, field, strlen(field)) == 0)
            kib = strtod(line + strlen(field), NULL);
    if (file)
        fclose(file);
    return kib / 1024;
}

typedef struct {
    double time;
    double mib;
} mark;

/* Resets the process's peak of memory to what it holds now. */
static mark start(void)
{
    FILE *file = fopen("/proc/self/clear_refs", "w");
    if (file) {
        fputs("5", file);
        fclose(file);
    }
    return (mark){wf_seconds(), status_mib("VmRSS:")};
}

static void print_since(mark from, const char *what)
{
    printf("%-24s %8.1f s %8.1f MiB\n", what, wf_seconds() - from.time,
           status_mib("VmHWM:") - from.mib);
}

static bool create_variable(wf_engine *engine, wf_error *err)
{
    wf_tensor *zeros =
        wf_tensor_new(WF_FLOAT32, WF_SHAPE({"row", ROWS}, {"column", COLUMNS}), NULL, err);
    const bool ok = zeros && wf_engine_set(engine, "table", zeros, err);
    wf_tensor_unref(zeros);
    return ok;
}

static bool save(wf_recording *recording, const wf_engine *engine, wf_error *err)
{
    const wf_recorder recorder = wf_recording_recorder(recording);
    const wf_recipe recipe = {.kind = (char[]){"train"}, .steps = 1};
    const wf_checkpoint state = wf_checkpoint_of(engine, 1, WF_KEEP_USUAL);
    if (!recorder.begin(recorder.context, &recipe, 0, err))
        return false;
    const mark before = start();
    if (!wf_checkpoint_check(engine, err) || !recorder.checkpoint(recorder.context, &state, err))
        return false;
    print_since(before, "save");
    return recorder.end(recorder.context, 1, &(wf_error){0}, err);
}

/* As a resume does. */
static bool load(const wf_stored_checkpoint *stored, wf_engine *engine, wf_error *err)
{
    const mark before = start();
    if (!wf_stored_checkpoint_verify(stored, err) ||
        !wf_checkpoint_restore(engine, wf_stored_checkpoint_stream(stored), err))
        return false;
    print_since(before, "verify and load");
    return true;
}

static bool measure(const char *path, wf_error *err)
{
    wf_sharding sharding;
    wf_engine *engine = wf_sharding_parse(&sharding, "model:2", "column:model", err)
                            ? wf_engine_new(&sharding, 1, err)
                            : NULL;
    wf_store *store = engine && create_variable(engine, err) ? wf_store_open(path, err) : NULL;
    wf_recording *recording = store ? wf_recording_new(store, 0, err) : NULL;
    const bool ok =
        recording && save(recording, engine, err) &&
        load(&(wf_stored_checkpoint){store, wf_recording_id(recording), 1}, engine, err);
    wf_recording_free(recording);
    wf_store_close(store);
    wf_engine_free(engine);
    return ok;
}

bool bench_checkpoints(wf_error *err)
{
    char folder[] = "/var/tmp/weft-bench-XXXXXX"; /* /tmp may be in memory. */
    if (!mkdtemp(folder))
        return wf_fail(err, "cannot make a folder in /var/tmp");
    const wf_phrase path = wf_format("%s/weft.db", folder);
    printf("\n%-24s %10s %12s\n", "A 2 GiB checkpoint, once", "time", "more memory");
    const bool ok = measure(path.text, err);
    unlink(path.text);
    rmdir(folder);
    return ok;
}
