/* A plugin's data set as a wf_data_kind: that of files with the same content, with another way to
 * come by the pictures or the text. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "src/agents/game.h"
#include "src/base/system.h"
#include "src/data/pairs.h"
#include "src/data/pictures/clips.h"
#include "src/data/pictures/format.h"
#include "src/data/pictures/images.h"
#include "src/data/text.h"
#include "src/plugins/adapter.h"

enum { LONGEST_SIDE = 4096, MOST_RECORDS = 100000000, MOST_CLASSES = 1 << 20 };
enum { TEXT_CAPACITY = 1 << 16 };

/* What a kind's `format` points to. */
typedef struct {
    union {
        wf_picture_format pictures;
        wf_corpus_format corpus;
    } format;
    const weft_dataset *given;
    const wf_data_kind *of_files;
    uint64_t sites[2]; /* of training and of evaluation */
    int64_t frames;    /* in an example */
    int64_t classes;
} generator;

typedef struct {
    weft_example face;
    wf_lent_random lent;
    wf_random stream;
} example;

static int64_t example_count(const generator *g)
{
    return g->given->train_examples + g->given->held_out_examples;
}

/* The held-out examples are numbered after those for training. */
static const weft_example *start_example(const generator *g, int64_t number, example *e)
{
    const bool held_out = number >= g->given->train_examples;
    const int64_t index = held_out ? number - g->given->train_examples : number;
    e->stream = wf_random_start((wf_key){0}, g->sites[held_out], (uint64_t)index);
    e->lent = wf_lend_random(&e->stream);
    e->face = (weft_example){sizeof e->face, held_out, index, &e->lent.face};
    return &e->face;
}

static bool fail_in(const generator *g, const example *e, wf_error *err)
{
    wf_error_prefix(err, "%s example %" PRId64 " of the plugin's data set '%s'",
                    e->face.held_out ? "held-out" : "training", e->face.index, g->given->name);
    return false;
}

/* Pictures */

static void draw(const wf_picture_format *format, int64_t origin, const wf_frames *size,
                 uint8_t *pixels)
{
    const generator *g = (const generator *)format;
    example e;
    memset(pixels, 0, (size_t)wf_frame_bytes(size));
    g->given->draw(start_example(g, origin / g->frames, &e), origin % g->frames, size->height,
                   size->width, pixels);
}

static bool open_pictures(wf_picture_set *set, const wf_listing *listing, wf_error *err)
{
    (void)listing;
    const generator *g = (const generator *)set->format;
    set->size = (wf_frames){NULL, 1, g->given->height, g->given->width, 3};
    set->fields = g->classes > 0 ? WF_HAS_LABEL : 0;
    for (int64_t i = 0; i < g->classes; i++)
        if (!wf_lines_format(&set->classes, err, "%s", g->given->classes[i]))
            return false;
    return wf_list_add(&set->files, (wf_picture_file){0}, err);
}

static bool note_label(const generator *g, wf_frame_notes *notes, wf_error *err)
{
    if (g->classes == 0)
        return true;
    example e;
    const int64_t label = g->given->label(start_example(g, notes->origin, &e));
    notes->label = (int32_t)label;
    return wf_check_plugin_range("label", label, 0, g->classes - 1, err) || fail_in(g, &e, err);
}

static bool scan_pictures(wf_intake *intake, const wf_picture_file *file, wf_error *err)
{
    (void)file;
    const generator *g = (const generator *)intake->set->format;
    wf_frame_record record = {{NULL, 1, intake->take.size.height, intake->take.size.width, 3}};
    uint8_t *pixels = wf_alloc_array(wf_frame_bytes(&record.picture), 1, err);
    record.picture.pixels = pixels;
    bool ok = pixels != NULL;
    for (int64_t i = 0; ok && i < example_count(g) * g->frames; i++) {
        record.split = i / g->frames < g->given->train_examples ? WF_SPLIT_TRAIN : WF_SPLIT_EVAL;
        record.notes = (wf_frame_notes){i % g->frames, i};
        if (wf_intake_needs_pixels(intake, record.notes.number))
            draw(&g->format.pictures, i, &record.picture, pixels);
        ok = note_label(g, &record.notes, err) && wf_intake_add(intake, &record, err);
    }
    free(pixels);
    return ok;
}

static bool check_form(const wf_dataset *data, const wf_form *form, wf_error *err)
{
    const generator *g = data->kind->format;
    const bool clips = g->of_files == &wf_clips_data;
    if ((clips ? wf_form_frames(form) : wf_form_image(form)).channels == 3)
        return g->of_files->check(data, form, err);
    return wf_fail(err,
                   "%s gives only RGB %s, but the model wants something else; try the preset %s",
                   g->given->name, clips ? "frames" : "images",
                   clips ? "next_frame_tiny" : "mtf_image_transformer_tiny");
}

static bool count_classes(generator *g, wf_error *err)
{
    const weft_dataset *given = g->given;
    if (!given->classes && !given->label)
        return true;
    if (!given->classes || !given->label || given->content != WEFT_IMAGES)
        return wf_fail(err, "classes and label go together, and only with WEFT_IMAGES");
    for (; g->classes <= MOST_CLASSES && given->classes[g->classes]; g->classes++)
        if (!wf_check_plugin_line(given->classes[g->classes], "name for a class", err))
            return false;
    return wf_check_plugin_range("number of classes", g->classes, 1, MOST_CLASSES, err);
}

static bool adapt_pictures(generator *g, wf_data_kind *kind, wf_error *err)
{
    const weft_dataset *given = g->given;
    if (!given->draw || given->write)
        return wf_fail(err, "a data set of %s needs the function draw, and not write",
                       kind->content);
    g->format.pictures =
        (wf_picture_format){.open = open_pictures, .scan_file = scan_pictures, .draw = draw};
    kind->check = check_form;
    const bool clips = given->content == WEFT_CLIPS;
    g->frames = clips ? given->frames : 1;
    return wf_check_plugin_range("height", given->height, 1, LONGEST_SIDE, err) &&
           wf_check_plugin_range("width", given->width, 1, LONGEST_SIDE, err) &&
           wf_check_plugin_range("number of frames", given->frames, clips,
                                 clips ? MOST_RECORDS / example_count(g) : 1, err);
}

/* Text */

/* A corpus has a pair as two lines. */
static bool add_pair(wf_spool *spool, char *text, wf_error *err)
{
    char *tab = strchr(text, '\t');
    if (!tab)
        return wf_fail(err, "it has no tab between its source and its target");
    *tab = '\0';
    if (!wf_check_plugin_line(text, "source", err) || !wf_check_plugin_line(tab + 1, "target", err))
        return false;
    *tab = '\n';
    return wf_spool_add(spool, text, (int64_t)strlen(text), err) &&
           wf_spool_add(spool, "\n", 1, err);
}

static bool add_example(const generator *g, int64_t number, char *text, wf_corpus *corpus,
                        wf_error *err)
{
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    example e;
    text[0] = '\0';
    g->given->write(start_example(g, number, &e), text, TEXT_CAPACITY);
    const int64_t length = (int64_t)strnlen(text, TEXT_CAPACITY);
    const bool ok = wf_check_plugin_range("length", length, 1, TEXT_CAPACITY - 2, err) &&
                    (corpus->paired ? add_pair(&corpus->text, text, err)
                                    : wf_spool_add(&corpus->text, text, length, err));
    return ok || fail_in(g, &e, err);
}

static bool read_corpus(wf_corpus *corpus, const char *name, wf_text *absolute, wf_error *err)
{
    (void)absolute;
    const wf_data_kind *kind = wf_registry_find(wf_data_kinds(), name, err);
    char *text = kind ? wf_alloc_array(TEXT_CAPACITY, 1, err) : NULL;
    if (!text)
        return false;
    const generator *g = kind->format;
    bool ok = true;
    for (int64_t i = 0; ok && i < example_count(g); i++) {
        if (i == g->given->train_examples)
            wf_corpus_end_split(corpus, WF_SPLIT_TRAIN);
        ok = add_example(g, i, text, corpus, err);
    }
    wf_corpus_end_split(corpus, WF_SPLIT_EVAL);
    free(text);
    return ok;
}

static bool adapt_text(generator *g, const wf_data_kind *kind, wf_error *err)
{
    g->format.corpus = *(const wf_corpus_format *)g->of_files->format;
    g->format.corpus.read = read_corpus;
    return (g->given->write && !g->given->draw) ||
           wf_fail(err, "a data set of %s needs the function write, and not draw", kind->content);
}

static bool check_members(const weft_dataset *given, wf_error *err)
{
    if (given->content < WEFT_CLIPS || given->content > WEFT_PAIRS)
        return wf_fail(err,
                       "its content is %" PRId64
                       ", but must be WEFT_CLIPS, WEFT_IMAGES, WEFT_TEXT or WEFT_PAIRS",
                       given->content);
    return wf_check_plugin_range("version", given->version, 0, INT_MAX, err) &&
           wf_check_plugin_range("train_examples", given->train_examples, 1, MOST_RECORDS / 2,
                                 err) &&
           wf_check_plugin_range("held_out_examples", given->held_out_examples, 1, MOST_RECORDS / 2,
                                 err);
}

bool wf_adapt_dataset(wf_plugin *plugin, const weft_dataset *given, wf_error *err)
{
    static const wf_data_kind *const of_files[] = {
        [WEFT_CLIPS] = &wf_clips_data,
        [WEFT_IMAGES] = &wf_images_data,
        [WEFT_TEXT] = &wf_text_data,
        [WEFT_PAIRS] = &wf_pairs_data,
    };
    wf_arena *memory = &plugin->memory;
    generator *g = check_members(given, err) ? wf_arena_alloc(memory, 1, sizeof *g, err) : NULL;
    wf_data_kind *kind =
        g ? wf_arena_copy(memory, of_files[given->content], 1, sizeof *kind, err) : NULL;
    if (!kind)
        return false;
    g->given = given;
    g->of_files = of_files[given->content];
    g->sites[0] = wf_random_site(wf_format("%s/train", given->name).text);
    g->sites[1] = wf_random_site(wf_format("%s/eval", given->name).text);
    kind->name = given->name;
    kind->help = given->help;
    kind->generated = true;
    kind->version = (int)given->version;
    kind->format = g;
    kind->recognizes = NULL;
    const bool has_pictures = given->content == WEFT_CLIPS || given->content == WEFT_IMAGES;
    return (has_pictures ? adapt_pictures(g, kind, err) : adapt_text(g, kind, err)) &&
           count_classes(g, err) && wf_plugin_check_free(plugin, wf_games(), given->name, err) &&
           wf_plugin_list_row(plugin, wf_data_kinds(), kind, given->help, err);
}
