#include "ui/commands/drawing.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/models/image_transformer.h"
#include "src/models/placing.h"
#include "src/models/saved.h"
#include "src/models/train.h"
#include "ui/commands/progress.h"

enum { MOST_IMAGES = 4096 };

static const wf_setting rows[] = {
    {"class", WF_SETTING_STRING, "", "Names or numbers of classes, between commas or semicolons.",
     .aliases = WF_WORDS("label")},
    {"outputs", WF_SETTING_INTEGER, "8", "Images for each class or picture.", 1, MOST_IMAGES,
     .aliases = WF_WORDS("num_decodes")},
    {"given", WF_SETTING_REAL, "0.5", "The share of a picture's rows that is kept.", 0, 1},
    {"limit", WF_SETTING_INTEGER, "10", "The most pictures to complete, or classes to draw.", 1,
     MOST_IMAGES, .aliases = WF_WORDS("num_samples")},
    {"temperature", WF_SETTING_REAL, "1", "Higher is wilder, and 0 is greedy.", 0, 1e6,
     .aliases = WF_WORDS("sampling_temp")},
    {"top_k", WF_SETTING_INTEGER, "-1", "Draws only from so many of the likeliest values.", -1, 256,
     .aliases = WF_WORDS("sampling_keep_top_k")},
    {"top_p", WF_SETTING_REAL, "1", "Draws only from the likeliest that have this probability.",
     1e-9, 1},
    {"seed", WF_SETTING_INTEGER, "0", "Another seed gives other images.", 0, 9e18},
    {"batch_size", WF_SETTING_INTEGER, "0", "Images that are drawn at once; 0 chooses.", 0, 1e6},
    {"bare", WF_SETTING_BOOLEAN, "false", "Writes only their pixels to the file; one by default."},
    {"save_images", WF_SETTING_BOOLEAN, "false", "Also writes each as DATA_prediction_N.jpg."},
    {"display_decoded_images", WF_SETTING_BOOLEAN, "false", "Shows them even if they are written."},
};

const wf_settings wf_drawing_settings = {"drawing", rows, WF_COUNT(rows), "weft help decode"};

bool wf_drawing_begin(wf_drawing *d, wf_session *session, int64_t id, wf_error *err)
{
    static const wf_settings *const tables[] = {&wf_drawing_settings};
    d->session = session;
    d->id = id;
    d->options = wf_config_new("drawing", tables, WF_COUNT(tables), "", err);
    return d->options != NULL;
}

static void forget_drawing(wf_drawing *d)
{
    wf_tensor_unref(d->starts);
    wf_tensor_unref(d->images);
    d->starts = NULL;
    d->images = NULL;
    d->labels.count = 0;
}

void wf_drawing_clear(wf_drawing *d)
{
    forget_drawing(d);
    free(d->labels.items);
    wf_lines_clear(&d->classes);
    wf_engine_free(d->engine);
    wf_graph_free(d->graph);
    wf_config_free(d->config);
    wf_loaded_run_clear(&d->run);
    wf_config_free(d->options);
    *d = (wf_drawing){0};
}

bool wf_drawing_has(const wf_drawing *d, const char *option)
{
    return wf_config_named(d->options, wf_config_find(d->options, option, &(wf_error){0}));
}

bool wf_drawing_open(wf_drawing *d, wf_error *err)
{
    wf_recipe *recipe = &d->run.recipe;
    if (d->data && !d->split)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "data has no effect unless a split of it is completed");
    if (!wf_session_load_model(d->session, d->id, &d->run, err) ||
        (d->data && !wf_saved_move_data(recipe, d->data, err)))
        return false;
    d->config = wf_train_config(recipe, err);
    d->graph = d->config ? wf_saved_graph(recipe, false, err) : NULL;
    if (!d->graph || !wf_image_classes(recipe, d->config, &d->classes, err))
        return false;
    d->size = wf_image_size(d->config);
    const int64_t images = wf_config_integer(d->options, "outputs") * 2;
    d->engine =
        wf_place_model(d->graph, recipe, &d->run.checkpoint, d->mesh, d->layout, images, err);
    wf_bundle_clear(&d->run.checkpoint);
    return d->engine != NULL;
}

static bool check_effects(const wf_drawing *d, wf_error *err)
{
    static const char *const of_draws[] = {"top_k", "top_p", "seed"};
    const bool greedy = wf_config_real(d->options, "temperature") == 0;
    for (int i = 0; greedy && i < WF_COUNT(of_draws); i++)
        if (wf_drawing_has(d, of_draws[i]))
            return wf_fail_as(err, WF_BAD_USAGE,
                              "%s has no effect on greedy drawing; give a temperature above 0",
                              of_draws[i]);
    if (greedy && wf_drawing_has(d, "outputs") && wf_config_integer(d->options, "outputs") > 1)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "greedy drawing has one output; give a temperature above 0");
    return d->from || d->pictures || d->split || !wf_drawing_has(d, "given") ||
           wf_fail_as(err, WF_BAD_USAGE, "given has no effect without a picture to complete");
}

static bool count_given_rows(wf_drawing *d, wf_error *err)
{
    const double share = wf_config_real(d->options, "given");
    d->given_rows = d->starts ? llround(share * (double)d->size.height) : 0;
    if (!d->starts || (d->given_rows > 0 && d->given_rows < d->size.height))
        return true;
    return wf_fail_as(err, WF_BAD_USAGE,
                      "given is %g, which keeps %s of the %" PRId64
                      " rows; give a share such as 0.5",
                      share, d->given_rows ? "all" : "none", d->size.height);
}

static wf_image_sampling describe(const wf_drawing *d)
{
    const wf_config *options = d->options;
    wf_frames starts = d->size;
    starts.count = wf_max_i64(d->labels.count, 1);
    if (d->starts) {
        starts.pixels = wf_tensor_data(d->starts);
        starts.count = wf_tensor_shape(d->starts)->dims[0].size;
    }
    const double temperature = wf_config_real(options, "temperature");
    const bool single =
        temperature == 0 || (wf_config_boolean(options, "bare") && !wf_drawing_has(d, "outputs"));
    return (wf_image_sampling){
        .engine = d->engine,
        .model = d->graph,
        .starts = starts,
        .given_rows = d->given_rows,
        .draws = single ? 1 : wf_config_integer(options, "outputs"),
        .sampling = {temperature, wf_max_i64(wf_config_integer(options, "top_k"), 0),
                     wf_config_real(options, "top_p")},
        .seed = (uint64_t)wf_config_integer(options, "seed"),
        .batch_size = wf_config_integer(options, "batch_size"),
    };
}

static bool label_starts(wf_drawing *d, wf_image_sampling *request, wf_error *err)
{
    d->guessed = d->labels.count == 0;
    while (d->labels.count < request->starts.count)
        if (!wf_list_add(&d->labels, d->guessed ? 0 : d->labels.items[0], err))
            return false;
    request->labels = d->labels.items;
    return !d->guessed || wf_guess_image_labels(request, d->classes.count, d->labels.items, err);
}

bool wf_drawing_draw(wf_drawing *d, wf_error *err)
{
    forget_drawing(d);
    if (!check_effects(d, err) || !wf_drawing_check_targets(d, err) ||
        !wf_drawing_read_starts(d, err) || !count_given_rows(d, err) ||
        !wf_drawing_read_classes(d, err))
        return false;
    wf_image_sampling request = describe(d);
    if (request.starts.count * request.draws > MOST_IMAGES)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "that is %s images, but at most %s are drawn at a time; ask for fewer "
                          "outputs, and again with another seed",
                          wf_format_count(request.starts.count * request.draws).text,
                          wf_format_count(MOST_IMAGES).text);
    if (d->classes.count > 0 && !label_starts(d, &request, err))
        return false;
    wf_meter meter = {0};
    const wf_watcher watcher = wf_meter_watcher(&meter);
    request.watcher = &watcher;
    d->columns = request.draws;
    d->images = wf_sample_images(&request, err);
    wf_meter_finish(&meter);
    return d->images != NULL;
}
