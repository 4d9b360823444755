#include "src/models/image_transformer.h"

#include <math.h>

#include "src/graph/layers.h"
#include "src/models/image_histogram.h"
#include "src/nn/feed_forward.h"
#include "src/nn/logistic_mixture.h"

enum { VALUES = 256, CURVES = 3 };

#define WIDTH "d_model"
#define CHOICES "output_vocab"
#define SMALL_TABLE 0.1 /* the deviation of embeddings under initializer=scaled */

typedef struct {
    wf_graph *g;
    const wf_config *config;
    bool training;
    bool scaled; /* the setting `initializer` */
    wf_locality locality;
    wf_dim batch;
    wf_dim width;
    wf_value *nearby; /* real [batch, positions..., neighbor]; NULL if it reads none */
} network;

static int64_t setting(const network *net, const char *name)
{
    return wf_config_integer(net->config, name);
}

static double rate(const network *net, const char *name)
{
    return net->training ? wf_config_real(net->config, name) : 0;
}

static wf_value *normalize(const network *net, const char *layer, wf_value *x)
{
    return wf_nn_norm(net->g, wf_format("%s/norm", layer).text, x, WIDTH,
                      wf_config_real(net->config, "norm_epsilon"));
}

/* Embedding */

static wf_value *look_up(const network *net, const char *name, wf_dim entries, wf_value *ids)
{
    wf_value *table = wf_nn_random_weight(net->g, name, "weight", WF_SHAPE(entries, net->width),
                                          net->scaled ? SMALL_TABLE : 1);
    return wf_gather(net->g, table, ids, entries.name);
}

/* int32 [positions..., neighbor]: where the shifted values have those within `radius` pixels of
 * each position that come before it. Any beyond the image's edge is their first, which is 0. */
static wf_value *neighbor_places(const network *net, int64_t radius)
{
    wf_graph *g = net->g;
    const double columns = (double)net->locality.columns;
    const int64_t reach = radius * setting(net, "num_channels");
    const int64_t span = 2 * reach + 1;
    wf_value *number = wf_range(g, (wf_dim){"neighbor", radius * span + reach});
    wf_value *down = wf_floor(g, wf_scale(g, wf_offset(g, number, 0.5), 1 / (double)span));
    wf_value *across = wf_sub(g, number, wf_scale(g, down, (double)span));
    wf_value *row =
        wf_add(g, wf_nn_grid_rows(g, &net->locality), wf_offset(g, down, (double)-radius));
    wf_value *column =
        wf_add(g, wf_nn_grid_columns(g, &net->locality), wf_offset(g, across, (double)-reach));
    wf_value *inside = wf_mul(g, wf_ge(g, wf_minimum(g, row, column), wf_scalar(g, 0)),
                              wf_gt(g, wf_scalar(g, columns), column));
    wf_value *place = wf_offset(g, wf_add(g, wf_scale(g, row, columns), column), 1);
    return wf_cast(g, wf_mul(g, place, inside), WF_INT32);
}

/* [vocab, curve]: each value's brightness, its cube root and its ninth root, from -1 to 1. The
 * roots tell dark values from black. */
static wf_value *brightness_curves(wf_graph *g)
{
    wf_value *brightness = wf_scale(g, wf_range(g, (wf_dim){"vocab", VALUES}), 1.0 / UINT8_MAX);
    wf_value *powers = wf_exp(g, wf_scale(g, wf_range(g, (wf_dim){"curve", CURVES}), -log(3)));
    return wf_offset(g, wf_scale(g, wf_pow(g, brightness, powers), 2), -1);
}

/* Unlike a table, this knows from the start that values have an order. */
static wf_value *embed_neighbors(network *net, wf_value *shifted)
{
    wf_graph *g = net->g;
    wf_value *history = wf_rename(g, shifted, WF_NAMES("length"), WF_NAMES("history"));
    wf_value *places = neighbor_places(net, setting(net, "neighborhood"));
    if (!places || !history)
        return NULL;
    if (!net->training)
        wf_graph_export(g, "history", history);
    wf_shape shape = {1, {net->batch}};
    for (int i = 0; i < places->shape.rank; i++)
        shape.dims[shape.rank++] = places->shape.dims[i];
    wf_value *ids = wf_broadcast(g, wf_gather(g, history, places, "history"), &shape);
    net->nearby = wf_offset(g, wf_scale(g, ids, 2.0 / UINT8_MAX), -1);
    const wf_dense_spec dense = {WF_NAMES("neighbor", "curve"), WF_SHAPE(net->width), .gain = 0.5};
    return wf_nn_dense(g, "neighbors", wf_gather(g, brightness_curves(g), ids, "vocab"), &dense);
}

static wf_value *add_class(const network *net, wf_value *x)
{
    wf_graph *g = net->g;
    const wf_locality *grid = &net->locality;
    const int64_t classes = setting(net, "num_classes");
    wf_value *label = wf_input(g, "label", WF_INT32, WF_SHAPE(net->batch));
    x = wf_add(g, x, look_up(net, "classes", (wf_dim){"class", classes}, label));
    if (!wf_config_boolean(net->config, "class_templates"))
        return x;
    wf_value *first = wf_scale(g, wf_cast(g, label, WF_FLOAT64), (double)grid->rows);
    wf_value *row = wf_add(g, first, wf_nn_grid_rows(g, grid));
    wf_value *place =
        wf_add(g, wf_scale(g, row, (double)grid->columns), wf_nn_grid_columns(g, grid));
    const wf_dim places = {"class_position", classes * grid->rows * grid->columns};
    return wf_add(g, x, look_up(net, "templates", places, wf_cast(g, place, WF_INT32)));
}

static wf_value *embed(network *net, wf_value *values)
{
    wf_graph *g = net->g;
    const wf_locality *grid = &net->locality;
    wf_graph_scope(g, "embedding");
    wf_value *shifted = wf_shift(g, values, "length", 1, 0);
    wf_value *tokens = wf_nn_to_blocks(g, shifted, grid);
    if (!net->training)
        wf_graph_export(g, "tokens", tokens);
    wf_value *x = look_up(net, "embedding", (wf_dim){"vocab", VALUES}, tokens);
    wf_value *rows =
        look_up(net, "rows", (wf_dim){"grid_row", grid->rows}, wf_nn_grid_rows(g, grid));
    wf_value *columns = look_up(net, "columns", (wf_dim){"grid_column", grid->columns},
                                wf_nn_grid_columns(g, grid));
    x = wf_add(g, x, wf_add(g, rows, columns));
    if (!wf_config_boolean(net->config, "unconditional"))
        x = add_class(net, x);
    return setting(net, "neighborhood") > 0 ? wf_add(g, x, embed_neighbors(net, shifted)) : x;
}

/* Layers */

/* Of the first weights of the product that ends a block. */
static double scaled_gain(const network *net)
{
    return 1 / sqrt(2 * (double)setting(net, "num_decoder_layers"));
}

static wf_value *project(const network *net, const char *layer, const char *part, wf_value *x,
                         double gain)
{
    const wf_shape *heads =
        WF_SHAPE({"heads", setting(net, "num_heads")}, {"d_kv", setting(net, "d_kv")});
    return wf_nn_dense(net->g, wf_format("%s/%s", layer, part).text, x,
                       &(wf_dense_spec){WF_NAMES(WIDTH), heads, .gain = gain});
}

/* Mesh TensorFlow folds the scale of the logits into the first queries and keys. */
static wf_value *attend(const network *net, const char *layer, wf_value *x)
{
    const double depth = (double)setting(net, "d_kv");
    const double folded = net->scaled ? 1 : pow(depth, -0.25);
    wf_value *q = project(net, layer, "query", x, folded);
    wf_value *k = project(net, layer, "key", x, folded);
    wf_value *v = project(net, layer, "value", x, 1);
    wf_value *read = wf_nn_attend_locally(net->g, q, k, v, &net->locality, "d_kv",
                                          net->scaled ? 1 / sqrt(depth) : 1);
    const wf_dense_spec output = {WF_NAMES("heads", "d_kv"), WF_SHAPE(net->width),
                                  .gain = net->scaled ? scaled_gain(net)
                                                      : sqrt(depth / (double)net->width.size)};
    return wf_nn_dense(net->g, wf_format("%s/output", layer).text, read, &output);
}

static wf_value *feed_forward(const network *net, const char *layer, wf_value *x)
{
    const wf_feed_forward_spec spec = {
        .width = WIDTH,
        .hidden = {"d_ff", setting(net, "d_ff")},
        .activation = wf_config_is(net->config, "activation", "relu") ? wf_relu : wf_gelu,
        .output_gain = net->scaled ? scaled_gain(net) : 1,
        .gated = wf_config_is(net->config, "activation", "geglu"),
        .dropout = rate(net, "dropout"),
        .truncated = !net->scaled,
    };
    return wf_nn_feed_forward(net->g, layer, x, NULL, &spec);
}

/* The positions of an image share one mask of dropout. */
static wf_value *add_block(const network *net, const char *layer, wf_value *x,
                           wf_value *(*block)(const network *, const char *, wf_value *))
{
    wf_graph *g = net->g;
    wf_graph_scope(g, layer);
    wf_value *y = block(net, layer, normalize(net, layer, x));
    const double dropout = rate(net, "residual_dropout");
    if (dropout > 0) {
        wf_value *ones = wf_fill(g, wf_graph_real(g), WF_SHAPE(net->batch, net->width), 1);
        y = wf_mul(g, y, wf_nn_dropout(g, layer, ones, dropout));
    }
    return wf_add(g, x, y);
}

/* Heads. Each gives the loss at every position, in nats. */

static wf_value *softmax_head(const network *net, wf_value *x, wf_value *targets)
{
    const wf_dense_spec dense = {WF_NAMES(WIDTH), WF_SHAPE({CHOICES, VALUES}), .bias = true,
                                 .gain = 1, .truncated = !net->scaled};
    wf_value *logits = wf_nn_dense(net->g, "head", x, &dense);
    if (!net->training)
        wf_graph_export(net->g, "logits", logits);
    return wf_cross_entropy(net->g, logits, targets, CHOICES);
}

/* Means also read the neighbours directly, as a norm blurs their exact values. */
static wf_value *mixture_head(const network *net, wf_value *x, wf_value *targets)
{
    wf_graph *g = net->g;
    const wf_dim components = {"component", setting(net, "mixture_components")};
    wf_logistic_mixture mixture = wf_nn_logistic_mixture(g, "head", x, WIDTH, components);
    if (net->nearby) {
        const wf_dense_spec dense = {WF_NAMES("neighbor"), WF_SHAPE(components), .gain = 0.1};
        mixture.means =
            wf_add(g, mixture.means, wf_nn_dense(g, "head/neighbors", net->nearby, &dense));
    }
    if (!net->training) {
        wf_value *all = wf_range(g, (wf_dim){CHOICES, VALUES});
        wf_graph_export(g, "logits", wf_logistic_mixture_log_prob(g, &mixture, all));
    }
    return wf_neg(g, wf_logistic_mixture_log_prob(g, &mixture, targets));
}

/* int32 [batch, length] */
static wf_value *read_values(const network *net)
{
    const int64_t side = setting(net, "img_len");
    const wf_shape *shape = WF_SHAPE(net->batch, {"row", side}, {"column", side},
                                     {"channel", setting(net, "num_channels")});
    wf_value *image = wf_cast(net->g, wf_input(net->g, "image", WF_UINT8, shape), WF_INT32);
    return wf_reshape(net->g, image, WF_NAMES("row", "column", "channel"),
                      WF_SHAPE({"length", net->locality.rows * net->locality.columns}));
}

static void export_losses(const network *net, wf_value *losses)
{
    wf_graph *g = net->g;
    const wf_shape positions = wf_locality_positions(&net->locality);
    const wf_names names = wf_shape_names(&positions);
    wf_value *loss = wf_mean(g, losses, net->training ? NULL : &names);
    wf_graph_export(g, net->training ? "loss" : "task_loss", loss);
    wf_graph_export(g, "metric/bits_per_dim", wf_scale(g, loss, 1 / log(2)));
    if (!net->training)
        wf_graph_export(g, "losses", wf_nn_from_blocks(g, losses, &net->locality));
}

static void build(wf_graph *g, const wf_config *config, bool training)
{
    network net = {
        .g = g,
        .config = config,
        .training = training,
        .scaled = wf_config_is(config, "initializer", "scaled"),
        .locality = wf_image_transformer_locality(config),
        .batch = {WF_BATCH, wf_config_integer(config, "batch_size")},
        .width = {WIDTH, wf_config_integer(config, "hidden_size")},
    };
    wf_error err;
    if (!wf_image_transformer_check(config, &err)) {
        wf_graph_fail(g, "%s", err.message);
        return;
    }
    wf_value *values = read_values(&net);
    wf_value *x = embed(&net, values);
    for (int i = 0; i < setting(&net, "num_decoder_layers"); i++) {
        x = add_block(&net, wf_format("layer%d/attention", i).text, x, attend);
        x = add_block(&net, wf_format("layer%d/feed_forward", i).text, x, feed_forward);
    }
    wf_graph_scope(g, "head");
    x = normalize(&net, "head", x);
    wf_value *targets = wf_nn_to_blocks(g, values, &net.locality);
    const bool mixes = setting(&net, "mixture_components") > 0;
    export_losses(&net, (mixes ? mixture_head : softmax_head)(&net, x, targets));
}

static int64_t one_image(const wf_config *config)
{
    (void)config;
    return 1;
}

static bool histogram_bits(const wf_snapshot *snapshot, double *bits, wf_error *err)
{
    wf_form form;
    int64_t batch;
    return wf_form_of_graph(snapshot->graph, &form, &batch, err) &&
           wf_image_histogram_bits(snapshot->data, &form,
                                   wf_config_integer(snapshot->config, "eval_examples"), bits, err);
}

const wf_family wf_image_transformer_family = {
    .name = "image_transformer",
    .settings = &wf_image_transformer_settings,
    .content = "images",
    .unit = "images",
    .units_per_example = one_image,
    .build = build,
    .summarize = wf_image_transformer_summarize,
    .baseline = {"eval/bits_per_dim_histogram", histogram_bits},
};
