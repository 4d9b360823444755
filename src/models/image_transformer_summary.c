/* The grids that a run logs. Their seed is the run's at every step, so that from one to the next
 * only the model changes. */
#include <stdlib.h>

#include "src/media/grid.h"
#include "src/models/image_sample.h"
#include "src/models/image_transformer.h"
#include "src/models/placing.h"

enum { MOST_CLASSES = 10, UNCONDITIONAL_ROWS = 2 };

static wf_image_sampling sampling_of(const wf_snapshot *run)
{
    return (wf_image_sampling){
        .engine = run->engine,
        .model = run->graph,
        .starts = wf_image_size(run->config),
        .sampling.temperature = 1,
        .seed = run->seed,
    };
}

static bool record(const wf_snapshot *run, const char *name, const wf_tensor *images,
                   wf_image_grid grid, wf_error *err)
{
    grid.border_percent = wf_config_real(run->config, "border_percent");
    wf_media media = {name, run->step, WF_MEDIA_IMAGE};
    if (images && wf_frames_of(images, &grid.images, err))
        media.data = wf_image_grid_draw(&grid, err);
    media.details = media.data ? wf_image_grid_details(&grid, err) : NULL;
    const bool ok = media.details && run->recorder->media(run->recorder->context, &media, err);
    json_decref(media.details);
    wf_tensor_unref(media.data);
    return ok;
}

/* A row for each of the first classes. */
static bool record_samples(const wf_snapshot *run, const wf_lines *classes, int64_t columns,
                           wf_error *err)
{
    int32_t labels[MOST_CLASSES];
    for (int32_t i = 0; i < MOST_CLASSES; i++)
        labels[i] = i;
    wf_image_sampling request = sampling_of(run);
    wf_image_grid grid = {.columns = columns};
    request.draws = columns * UNCONDITIONAL_ROWS;
    if (classes->count > 0) {
        request.starts.count = wf_min_i64(classes->count, MOST_CLASSES);
        request.labels = labels;
        request.draws = columns;
        grid.labels = (const char *const *)classes->items;
    }
    wf_tensor *images = wf_sample_images(&request, err);
    const bool ok = record(run, "samples", images, grid, err);
    wf_tensor_unref(images);
    return ok;
}

/* A row of completions, over a row of the images as they are. */
static bool record_completions(const wf_snapshot *run, const wf_bundle *examples, wf_error *err)
{
    const wf_tensor *labels = wf_bundle_get(examples, "label");
    wf_image_sampling request = sampling_of(run);
    if (!wf_frames_of(wf_bundle_get(examples, "image"), &request.starts, err))
        return false;
    request.given_rows = request.starts.height / 2;
    request.labels = labels ? wf_tensor_data(labels) : NULL;
    request.draws = 1;
    wf_frames both = request.starts;
    both.pixels = NULL;
    both.count *= 2;
    wf_tensor *drawn = wf_sample_images(&request, err);
    wf_tensor *images = drawn ? wf_frames_to_clip(&both, err) : NULL;
    if (images) {
        const size_t half = (size_t)wf_tensor_bytes(drawn);
        memcpy(wf_tensor_edit(images), wf_tensor_data(drawn), half);
        memcpy((uint8_t *)wf_tensor_edit(images) + half, request.starts.pixels, half);
    }
    const wf_image_grid grid = {.columns = request.starts.count,
                                .given_rows = request.given_rows,
                                .labels = WF_WORDS("completed", "truth")};
    const bool ok = record(run, "completions", images, grid, err);
    wf_tensor_unref(images);
    wf_tensor_unref(drawn);
    return ok;
}

static bool read_examples(const wf_snapshot *run, int64_t most, wf_bundle *examples, wf_error *err)
{
    wf_form form;
    int64_t batch;
    if (!wf_form_of_graph(run->graph, &form, &batch, err))
        return false;
    const int64_t count = wf_min_i64(most, run->data->kind->count(run->data, &form, WF_SPLIT_EVAL));
    return wf_dataset_batch(run->data, &form, (wf_example){run->seed, WF_SPLIT_EVAL}, count,
                            examples, err);
}

static bool record_grids(const wf_snapshot *snapshot, int64_t columns, wf_error *err)
{
    wf_lines classes = {0};
    wf_bundle examples = {0};
    const bool ok = wf_image_classes(snapshot->recipe, snapshot->config, &classes, err) &&
                    record_samples(snapshot, &classes, columns, err) &&
                    read_examples(snapshot, columns, &examples, err) &&
                    record_completions(snapshot, &examples, err);
    wf_bundle_clear(&examples);
    wf_lines_clear(&classes);
    return ok;
}

bool wf_image_transformer_summarize(const wf_snapshot *snapshot, wf_error *err)
{
    const int64_t columns = wf_config_integer(snapshot->config, "max_display_outputs");
    if (columns == 0)
        return true;
    if (!wf_splits_only_positions(snapshot->engine, snapshot->graph))
        return record_grids(snapshot, columns, err);
    wf_snapshot moved = *snapshot;
    moved.engine =
        wf_place_by_batch(snapshot->engine, snapshot->graph, columns * UNCONDITIONAL_ROWS, err);
    const bool records = wf_ranks_index(wf_engine_ranks(snapshot->engine)) == 0;
    const bool ok = moved.engine && (!records || record_grids(&moved, columns, err));
    wf_engine_free(moved.engine);
    return ok;
}
