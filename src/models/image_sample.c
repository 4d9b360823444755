#include "src/models/image_sample.h"

#include "src/data/dataset.h"
#include "src/decode/generate.h"

static int64_t given_values(const wf_image_sampling *request)
{
    return request->given_rows * request->starts.width * request->starts.channels;
}

static const uint8_t *start_of(const wf_image_sampling *request, int64_t index)
{
    return wf_frames_slice(&request->starts, index, 1).pixels;
}

/* Fills the inputs of all the draws from one start. */
static bool read_start(const wf_image_sampling *request, int64_t index, wf_token_input *inputs,
                       wf_arena *arena, wf_error *err)
{
    const int64_t given = given_values(request);
    int32_t *ids = wf_arena_alloc(arena, given + 1, sizeof *ids, err);
    if (!ids)
        return false;
    const int32_t *label = request->labels ? &request->labels[index] : NULL;
    wf_key key = wf_key_fold((wf_key){request->seed}, label ? (uint64_t)*label : 0);
    for (int64_t i = 0; i < given; i++) {
        ids[i + 1] = start_of(request, index)[i];
        key = wf_key_fold(key, (uint64_t)ids[i + 1]);
    }
    for (int64_t draw = 0; draw < request->draws; draw++)
        inputs[draw] = (wf_token_input){
            .ids = ids,
            .count = given + 1,
            .steps = wf_frame_bytes(&request->starts) - given,
            .key = wf_key_fold(key, (uint64_t)draw),
            .conditions = label,
        };
    return true;
}

/* Many images are drawn at once and end together, so the steps are their values. */
static void show_progress(void *context, int64_t finished, int64_t values)
{
    const wf_image_sampling *request = context;
    const wf_watcher *watcher = request->watcher;
    const int64_t images = request->starts.count * request->draws;
    const int64_t each = wf_frame_bytes(&request->starts) - given_values(request);
    const wf_phrase detail =
        wf_format("%s of %s images", wf_format_count(finished).text, wf_format_count(images).text);
    if (watcher && watcher->progress)
        watcher->progress(watcher->context, &(wf_progress){values, images * each, (double)values,
                                                           "values", detail.text});
}

static wf_tensor *assemble(const wf_generation *generation, const wf_hypotheses *results,
                           const wf_frames *size, wf_error *err)
{
    const wf_shape *shape = WF_SHAPE({"image", generation->count}, {"height", size->height},
                                     {"width", size->width}, {"channel", size->channels});
    wf_tensor *images = wf_tensor_new(WF_UINT8, shape, NULL, err);
    uint8_t *value = images ? wf_tensor_edit(images) : NULL;
    for (int64_t i = 0; value && i < generation->count; i++) {
        const wf_token_input *input = &generation->inputs[i];
        for (int64_t at = 1; at < input->count; at++)
            *value++ = (uint8_t)input->ids[at];
        for (int64_t at = 0; at < results[i].items->count; at++)
            *value++ = (uint8_t)results[i].items->tokens[at];
    }
    return images;
}

wf_tensor *wf_sample_images(const wf_image_sampling *request, wf_error *err)
{
    wf_arena arena = {0};
    wf_image_sampling context = *request;
    const int64_t count = request->starts.count * request->draws;
    wf_token_input *inputs = wf_arena_alloc(&arena, count, sizeof *inputs, err);
    wf_hypotheses *results = inputs ? wf_arena_alloc(&arena, count, sizeof *results, err) : NULL;
    bool ok = results != NULL;
    for (int64_t i = 0; ok && i < request->starts.count; i++)
        ok = read_start(request, i, inputs + i * request->draws, &arena, err);
    const wf_generation generation = {
        .engine = request->engine,
        .model = request->model,
        .search = {.eos = -1, .sampling = request->sampling},
        .rows = request->batch_size,
        .inputs = inputs,
        .count = count,
        .conditions = {request->labels ? 1 : 0, {"label"}},
        .context = &context,
        .progress = show_progress,
    };
    wf_tensor *images = ok && wf_generate(&generation, results, err)
                            ? assemble(&generation, results, &request->starts, err)
                            : NULL;
    for (int64_t i = 0; results && i < count; i++)
        wf_hypotheses_clear(&results[i]);
    wf_arena_clear(&arena);
    return images;
}

/* Guessing classes */

/* The model's own batches, in which each pair of a start and a class has a row in turn. */
typedef struct {
    const wf_image_sampling *request;
    int64_t classes;
    int64_t batch;
    wf_shape image; /* of the input */
    wf_executable *program;
    double least; /* of the losses of the latest start */
} guesser;

static bool feed_pairs(const guesser *s, int64_t first, wf_bundle *feeds, wf_error *err)
{
    const wf_frames *starts = &s->request->starts;
    wf_tensor *images = wf_tensor_new(WF_UINT8, &s->image, NULL, err);
    wf_tensor *labels = wf_tensor_new(WF_INT32, WF_SHAPE(s->image.dims[0]), NULL, err);
    for (int64_t row = 0; images && labels && row < s->batch; row++) {
        memcpy((uint8_t *)wf_tensor_edit(images) + row * wf_frame_bytes(starts),
               start_of(s->request, (first + row) / s->classes % starts->count),
               (size_t)wf_frame_bytes(starts));
        ((int32_t *)wf_tensor_edit(labels))[row] = (int32_t)((first + row) % s->classes);
    }
    const bool ok = images && labels && wf_bundle_put(feeds, "image", images, err) &&
                    wf_bundle_put(feeds, "label", labels, err);
    wf_tensor_unref(images);
    wf_tensor_unref(labels);
    return ok;
}

static bool score_pairs(guesser *s, int64_t first, int32_t *labels, wf_error *err)
{
    const wf_image_sampling *request = s->request;
    const int64_t end = wf_min_i64(first + s->batch, request->starts.count * s->classes);
    wf_bundle feeds = {0};
    wf_tensor *losses = NULL;
    const bool ok = feed_pairs(s, first, &feeds, err) &&
                    wf_engine_call(request->engine, s->program, &feeds, (wf_key){0}, &losses, err);
    for (int64_t pair = first; ok && pair < end; pair++) {
        double loss = 0;
        for (int64_t i = 0; i < given_values(request); i++)
            loss += wf_tensor_get(losses, (pair - first) * wf_frame_bytes(&request->starts) + i);
        if (pair % s->classes == 0 || loss < s->least) {
            s->least = loss;
            labels[pair / s->classes] = (int32_t)(pair % s->classes);
        }
    }
    wf_tensor_unref(losses);
    wf_bundle_clear(&feeds);
    return ok;
}

bool wf_guess_image_labels(const wf_image_sampling *request, int64_t classes, int32_t *labels,
                           wf_error *err)
{
    const wf_frames *starts = &request->starts;
    wf_value *losses = wf_graph_exported(request->model, "losses");
    if (!losses || losses->shape.rank != 2 || losses->shape.dims[1].size != wf_frame_bytes(starts))
        return wf_fail(err, "the run's model is damaged: it gives no loss for each value");
    guesser s = {request, classes, losses->shape.dims[0].size};
    s.image = *WF_SHAPE({WF_BATCH, s.batch}, {"row", starts->height}, {"column", starts->width},
                        {"channel", starts->channels});
    s.program = wf_engine_load(request->engine, &(wf_request){request->model, &losses, 1}, err);
    bool ok = s.program != NULL;
    for (int64_t first = 0; ok && first < starts->count * classes; first += s.batch)
        ok = score_pairs(&s, first, labels, err);
    wf_executable_free(s.program);
    return ok;
}
