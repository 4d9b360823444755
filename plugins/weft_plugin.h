/* A plugin for weft is a shared library that includes this header and links against nothing of
 * weft's. It is valid C11 and C++11. The least plugin is:
 *
 *     #include <weft_plugin.h>
 *
 *     static const weft_preset wide = {
 *         .size = sizeof wide, .name = "moe_wide", .help = "moe_tiny, twice as wide.",
 *         .base = "moe_tiny", .settings = "hidden_size=256",
 *     };
 *
 *     static const char *start(weft_host *host)
 *     {
 *         host->add_preset(host, &wide);
 *         return NULL;
 *     }
 *
 *     WEFT_PLUGIN("wide", "1.0", "Wider presets.", start);
 *
 * Build it with `cc -shared -fPIC wide.c -o wide.so`, and load it with `--plugin ./wide.so`.
 *
 * What holds throughout:
 *
 * - A name is a lower-case letter, then up to 63 of those, digits and underscores. A help text is
 *   one line of UTF-8.
 * - weft copies each struct that it is given, but not the strings and lists that it points to.
 *   Those must last, as literals do. A plugin that has loaded is never unloaded.
 * - What weft passes to a function is lent for that call.
 * - Any thread may call a plugin's functions, several at once. Their results must depend on their
 *   arguments alone, or runs cannot be repeated. No exception or longjmp may leave them.
 * - A function that returns `const char *` gives NULL, or a lasting message if it has failed.
 *
 * How the ABI grows. A struct starts with its size, has no padding, and gains members only at its
 * end, where zero means what was so before. So weft takes a shorter struct from an older plugin,
 * and a longer one from a newer plugin if the members that it does not know are zero. When weft's
 * own structs gain members, WEFT_REVISION rises.
 *
 * Unlike the rest of weft, this header may be copied into anything, with no conditions.
 * SPDX-License-Identifier: 0BSD */
#ifndef WEFT_PLUGIN_H
#define WEFT_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* weft loads only plugins of its own ABI, and of its own revision or an earlier one. A plugin that
 * uses nothing of later revisions may define WEFT_REVISION itself, to load in an older weft. */
#define WEFT_ABI 1
#ifndef WEFT_REVISION
#define WEFT_REVISION 1
#endif

/* Element types: uint8_t, int32_t, float and double. */
enum { WEFT_UINT8 = 1, WEFT_INT32 = 2, WEFT_FLOAT32 = 3, WEFT_FLOAT64 = 4 };

/* A stream of random numbers, and a plugin's only source of them: `random->below(random, 6)`. */
typedef struct weft_random weft_random;
struct weft_random {
    size_t size;
    uint64_t (*bits)(weft_random *random);
    int64_t (*below)(weft_random *random, int64_t bound); /* from 0; 0 for a bound under 1 */
    double (*uniform)(weft_random *random);               /* between 0 and 1, and never either */
    double (*normal)(weft_random *random);
};

/* Formulas. A gradient or a density that is built from weft's own ops runs on weft's kernels, is
 * split over devices, and can be differentiated again. */

/* A tensor of the graph that weft is building. Operands broadcast by the names of dimensions. */
typedef struct weft_value weft_value;

/* After a mistake every function gives NULL, and weft reports it, so a formula needs no checks. */
typedef struct weft_graph weft_graph;
struct weft_graph {
    size_t size;
    weft_value *(*number)(weft_graph *g, double value);
    /* `op` is one that docs/plugins.md lists, such as "add", "log" or "sum", or one of a plugin.
     * `dims` are the letters of the dimensions that it works along, or NULL. */
    weft_value *(*apply)(weft_graph *g, const char *op, weft_value *const *in, int64_t count,
                         const char *dims);
};

static inline weft_value *weft_unary(weft_graph *g, const char *op, weft_value *x)
{
    return g->apply(g, op, &x, 1, NULL);
}

static inline weft_value *weft_binary(weft_graph *g, const char *op, weft_value *a, weft_value *b)
{
    weft_value *const in[] = {a, b};
    return g->apply(g, op, in, 2, NULL);
}

static inline weft_value *weft_along(weft_graph *g, const char *op, weft_value *x, const char *dims)
{
    return g->apply(g, op, &x, 1, dims);
}

typedef weft_value *weft_formula(weft_graph *g, weft_value *const *in);

/* What a number may be. WEFT_REAL is any finite one, and WEFT_UNIT is from 0 to 1. */
enum { WEFT_REAL, WEFT_POSITIVE, WEFT_NON_NEGATIVE, WEFT_UNIT, WEFT_COUNT, WEFT_BINARY };

/* An input of an op or a parameter of a distribution. A list of them ends with one that has no
 * name. Being a row of a list, this struct has no size and will never grow. */
typedef struct {
    const char *name;
    int64_t domain;   /* weft enforces it for a distribution; for an op it only guides the checks */
    double example;   /* a usual value, for help and for `weft plugin check` */
    const char *dims; /* only for an op: the letters of its dimensions, outermost first */
} weft_input;

/* Ops */

/* What a kernel knows besides its operands. */
typedef struct {
    size_t size;
    const int64_t *sizes; /* of the op's dimensions, as this device has them; none is 0 */
    void *scratch;        /* as many bytes as the op asked for, aligned for any basic type */
} weft_call;

/* A function of up to 5 real tensors, which becomes a method: x:name(other inputs..., dims...).
 *
 * It has up to 4 dimensions of its own, each a lower-case letter. They are in the order in which
 * the inputs and then the result first mention them, and the user names them in that order. All
 * other dimensions broadcast and may be split, and a kernel is called for each place along them. */
typedef struct {
    size_t size;
    const char *name;
    const char *help;
    const char *example; /* Lua that uses it, for the help */

    /* The shape rule. */
    const weft_input *inputs;
    const char *result; /* the letters of its dimensions */
    /* Optional: checks the sizes, and sets those of the dimensions that only the result has. */
    const char *(*shape)(int64_t *sizes);

    /* The sharding rule. Each letter is in one of these, which says what happens if it is split. */
    const char *mapped;  /* a stripe of the inputs gives that stripe of the result */
    const char *reduced; /* the result lacks it, and is the sum of those of the stripes */
    const char *whole;   /* weft gathers it first */

    /* Give either a kernel, which sets all of `out` from dense row-major arrays that never overlap
     * it... */
    const char *(*kernel)(const weft_call *call, const double *const *in, double *out);
    /* Optional: without it, float32 is converted to float64 and back. */
    const char *(*kernel32)(const weft_call *call, const float *const *in, float *out);
    size_t (*scratch)(const int64_t *sizes); /* optional: bytes */
    /* ...or, if it has no dimensions, a function of one number from each input. */
    double (*function)(const double *in);

    /* Optional: the gradient by input number `input`, from the result `y` and the gradient `dy` by
     * that. NULL means zero. weft sums it over the dimensions that the input lacks. */
    weft_value *(*gradient)(weft_graph *g, int64_t input, weft_value *const *in, weft_value *y,
                            weft_value *dy);
    /* Or, beside `function`: sets its derivative by each input. There is then no second one. */
    void (*slopes)(const double *in, double *slopes);
} weft_op;

/* Distributions */

/* A distribution of one number, with up to 4 parameters, which becomes dist.name(parameters...).
 * Below, `in` is the parameters; for a function of a value or a chance, that comes before them. */
typedef struct {
    size_t size;
    const char *name;
    const char *help;

    const weft_input *parameters;
    int64_t support; /* a domain */
    const char *low; /* optional: the names of the parameters that bound it further */
    const char *high;

    /* The normalised log density. Give either a formula, or a function of numbers and its `slopes`,
     * as for an op. Those two and `draw` get only valid parameters, and values in the support. */
    weft_formula *log_density;
    double (*log_density_at)(const double *in);
    void (*slopes)(const double *in, double *slopes);

    /* Each element has a stream of its own, so draws are the same on any mesh. Without this, a
     * draw is the quantile of a uniform one, and so has gradients. */
    double (*draw)(const double *in, weft_random *random);

    /* The rest is optional. */

    weft_formula *quantile;
    weft_formula *log_cdf;      /* the log of the chance of at most the value */
    weft_formula *log_survival; /* and of more; either gives the other, though with fewer digits */
    weft_formula *mean;
    weft_formula *variance;
    weft_formula *mode;
    weft_formula *entropy;
} weft_distribution;

/* Environments */

/* What a step has led to. It starts as a reward of 0, in a game that goes on. */
typedef struct {
    size_t size;
    double reward;
    int64_t done; /* 1 if the game is over */
} weft_outcome;

/* One game with a few discrete actions. Its state is plain bytes with no pointers, since weft
 * copies it to plan ahead and keeps it in checkpoints. It is aligned for any basic type. */
typedef struct {
    size_t size;
    const char *name;
    const char *help;

    const char *const *actions; /* their names, and then NULL */
    /* Optional, for each action: "a" to "z", "0" to "9", "left", "right", "up", "down", "space", or
     * "" for none. */
    const char *const *keys;

    /* An observation is [height, width, channels], row-major, and WEFT_UINT8 means pixels. With
     * 0 channels it is [height, width], and with a width of 0 too, a vector. */
    int64_t type;
    int64_t height;
    int64_t width;
    int64_t channels;
    /* A range that holds 0. For learning, rewards are clipped to it and rounded. */
    int64_t lowest_reward;
    int64_t highest_reward;

    size_t state_size;
    /* Begins a game in a state that is all zeros. */
    void (*reset)(void *state, weft_random *random);
    /* The action counts from 0 and is in range, though perhaps not legal. The game is not over. */
    void (*step)(void *state, int64_t action, weft_random *random, weft_outcome *outcome);
    /* Fills an observation that is all zeros. */
    void (*observe)(const void *state, void *observation);

    /* The rest is optional. */

    int64_t stack;    /* how many observations in a row tell a player all that it needs */
    int64_t has_noop; /* 1 if action 0 means "do nothing" */
    double fps;       /* steps a second when a person plays; 0 waits for each move */

    /* These read an observation, so they serve for recorded and imagined play too. */

    /* Sets the flag of each action that may be taken. They start as zeros. */
    void (*legal)(const void *observation, uint8_t *flags);
    /* For observations that are no pictures: draws one on black RGB pixels of this size. */
    void (*draw)(const void *observation, uint8_t *pixels);
    int64_t picture_height;
    int64_t picture_width;
    /* Writes lines for a terminal, as snprintf would into `capacity` bytes. */
    void (*write)(const void *observation, char *text, size_t capacity);
} weft_environment;

/* Data sets */

/* What a data set holds: clips or images in RGB, running text, or sentences and their
 * translations. */
enum { WEFT_CLIPS = 1, WEFT_IMAGES = 2, WEFT_TEXT = 3, WEFT_PAIRS = 4 };

/* One clip, image, passage or pair. A run's seed orders the examples, and does not change them. */
typedef struct {
    size_t size;
    int64_t held_out;    /* 1 if it is for evaluation */
    int64_t index;       /* from 0, in its split */
    weft_random *random; /* the example's own stream, which starts again in each call */
} weft_example;

/* Generated data, whose name serves wherever a path to data would. */
typedef struct {
    size_t size;
    const char *name;
    const char *help;
    int64_t content;
    int64_t version; /* raise it when the examples change, so that old runs refuse the new ones */
    int64_t train_examples;
    int64_t held_out_examples;

    /* For clips and images. `draw` paints black pixels, [height, width, 3], of any size that a
     * model reads. `frame` counts from 0, and is 0 for an image. */
    void (*draw)(const weft_example *example, int64_t frame, int64_t height, int64_t width,
                 uint8_t *pixels);
    int64_t height; /* the size when none is asked for */
    int64_t width;
    int64_t frames; /* in each clip */
    /* Optional, for images: the names of the classes and then NULL, and an image's class from 0. */
    const char *const *classes;
    int64_t (*label)(const weft_example *example);

    /* For text and pairs, as snprintf would into `capacity` bytes, which is 64 KiB or more.
     * Passages of text are joined as they are. A pair is its source, a tab and its target. */
    void (*write)(const weft_example *example, char *text, size_t capacity);
} weft_dataset;

/* Decode hooks */

/* Lists of `count` texts, which is at least 1. */
typedef struct {
    size_t size;
    int64_t count;
    const char *const *inputs;
    const char *const *outputs; /* the best for each input */
    const char *const *targets; /* NULL if there are none */
} weft_decoded;

/* A figure of decoded texts, which `decode --hooks NAME` prints, and logs with the run. */
typedef struct {
    size_t size;
    const char *name;
    const char *help;
    const char *(*measure)(const weft_decoded *decoded, double *value);
    int64_t needs_targets; /* 1 if it cannot do without them */
} weft_decode_hook;

/* Presets */

/* A name for another preset with some settings changed. */
typedef struct {
    size_t size;
    const char *name;
    const char *help;
    const char *base;     /* built in, or added before this one */
    const char *settings; /* as for --hparams: "hidden_size=256,num_heads=8" */
} weft_preset;

/* The plugin */

/* What weft offers a plugin while it starts. If weft refuses anything that is added, or `start`
 * fails, the user is told why and nothing of the plugin is kept. */
typedef struct weft_host weft_host;
struct weft_host {
    size_t size;
    int64_t revision;
    const char *version; /* weft's, as "0.1.0" */
    void (*add_environment)(weft_host *host, const weft_environment *environment);
    void (*add_preset)(weft_host *host, const weft_preset *preset);
    void (*add_dataset)(weft_host *host, const weft_dataset *dataset);
    void (*add_decode_hook)(weft_host *host, const weft_decode_hook *hook);
    void (*add_op)(weft_host *host, const weft_op *op);
    void (*add_distribution)(weft_host *host, const weft_distribution *distribution);
};

/* The one symbol that weft looks for is `weft_plugin_entry`, which WEFT_PLUGIN defines. */
typedef struct {
    size_t size;
    int64_t abi;
    int64_t revision;
    const char *name;
    const char *version; /* one word, which runs record: change it when any result changes */
    const char *help;
    const char *(*start)(weft_host *host);
} weft_plugin;

__attribute__((visibility("default"))) extern const weft_plugin weft_plugin_entry;

#define WEFT_PLUGIN(name, version, help, start) \
    const weft_plugin weft_plugin_entry = {     \
        sizeof(weft_plugin), WEFT_ABI, WEFT_REVISION, name, version, help, start}

#ifdef __cplusplus
}
#endif

#endif
