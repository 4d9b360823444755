#include "src/models/specimen.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/data/texts.h"
#include "src/data/tokenizer.h"
#include "src/models/saved.h"
#include "src/models/text_model.h"
#include "src/models/train.h"

enum { MOST_ROUTED = 16384 }; /* tokens */
/* What is taken of held-out running text. */
enum { SAMPLE_LINES = 10, SAMPLE_ROUTED = 256, SAMPLE_ATTENDING = 32 };

typedef struct {
    const wf_recipe *recipe;
    const wf_bundle *checkpoint;
    const wf_inspect_options *options;
    const wf_field *tokens;
    const wf_field *source; /* NULL for a language model */
    const wf_field *mask;   /* NULL unless it is an encoder */
    wf_vocab *vocab;
    wf_arena *arena;
    wf_text text;
    wf_text target;
    wf_ids text_ids;
    wf_ids target_ids;
} reader;

static const wf_field *ids_field(const wf_form *form, const char *name)
{
    const int at = wf_form_find(form, name);
    const wf_field *field = at >= 0 ? &form->fields[at] : NULL;
    return field && field->dtype == WF_INT32 && field->shape.rank == 1 ? field : NULL;
}

static bool take_held_out(reader *r, wf_error *err)
{
    wf_config *config = wf_train_config(r->recipe, err);
    wf_dataset *data = config ? wf_saved_source(r->recipe, config, err) : NULL;
    wf_lines sources = {0};
    wf_lines targets = {0};
    const bool ok = data && wf_dataset_read(data, WF_SPLIT_EVAL, r->source ? 1 : SAMPLE_LINES,
                                            &sources, &targets, err);
    const wf_lines *lines = r->source ? &sources : &targets;
    for (int64_t i = 0; ok && i < lines->count; i++)
        wf_text_add(&r->text, "%s%s", r->text.length > 0 ? "\n" : "", lines->items[i]);
    wf_lines_clear(&sources);
    wf_lines_clear(&targets);
    wf_dataset_free(data);
    wf_config_free(config);
    return ok || wf_fail(err, "the run's data cannot be read, so give a text to look at");
}

static bool translate(reader *r, wf_error *err)
{
    return wf_train_decode(r->recipe, r->checkpoint, wf_text_string(&r->text), "beam=1", &r->target,
                           err);
}

static bool encode(const reader *r, const wf_text *text, wf_ids *ids, wf_error *err)
{
    if (text->failed)
        return wf_fail(err, "there is no memory for the text");
    return wf_vocab_encode(r->vocab, wf_text_string(text), text->length, ids, err);
}

static bool check_fit(const char *what, int64_t count, int64_t most, wf_error *err)
{
    return count <= most || wf_fail(err,
                                    "the %s has %" PRId64 " tokens, but at most %" PRId64
                                    " can be looked at together; give a shorter one",
                                    what, count, most);
}

static const char *piece_of(const reader *r, int32_t id, bool first, wf_error *err)
{
    if (wf_vocab_is_padded(r->vocab) && id < WF_FIRST_BYTE)
        return id == WF_EOS ? "</s>" : "<s>";
    const wf_span span = wf_vocab_piece(r->vocab, id, first);
    char *piece = wf_arena_alloc(r->arena, (int64_t)span.count + 1, 1, err);
    return piece && span.count > 0 ? memcpy(piece, span.bytes, span.count) : piece;
}

/* The text begins at the place `start`. */
static bool spell(const reader *r, const wf_ids *ids, int64_t start, wf_pieces *pieces,
                  wf_error *err)
{
    *pieces = (wf_pieces){wf_arena_alloc(r->arena, ids->count, sizeof(char *), err), ids->count};
    bool ok = pieces->items != NULL;
    for (int64_t i = 0; ok && i < ids->count; i++) {
        pieces->items[i] = piece_of(r, ids->items[i], i == start, err);
        ok = pieces->items[i] != NULL;
    }
    return ok;
}

/* Zeros follow the ids. They are either padding, or later than any token that is shown. */
static bool feed(wf_specimen *specimen, const wf_field *field, const int32_t *ids, int64_t count,
                 wf_error *err)
{
    const wf_shape *shape = WF_SHAPE({WF_BATCH, specimen->windows}, field->shape.dims[0]);
    wf_tensor *fed = wf_tensor_new(WF_INT32, shape, NULL, err);
    if (fed && count > 0)
        memcpy(wf_tensor_edit(fed), ids, (size_t)count * sizeof *ids);
    const bool ok = fed && wf_bundle_put(&specimen->feeds, field->name, fed, err);
    wf_tensor_unref(fed);
    return ok;
}

static bool read_running_text(wf_specimen *specimen, reader *r, wf_error *err)
{
    if (r->options->target)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "a target is for a model that translates, and this one continues a "
                          "text; leave it out");
    const bool routed = r->options->what == WF_INSPECT_ROUTING;
    const int64_t length = wf_shape_count(&r->tokens->shape);
    const int64_t most = routed ? MOST_ROUTED : length;
    wf_ids *ids = &r->text_ids;
    if (!r->options->text)
        ids->count =
            wf_min_i64(wf_min_i64(ids->count, most), routed ? SAMPLE_ROUTED : SAMPLE_ATTENDING);
    specimen->windows = wf_divide_up(ids->count, length);
    return check_fit("text", ids->count, most, err) && spell(r, ids, 0, &specimen->read, err) &&
           feed(specimen, r->tokens, ids->items, ids->count, err);
}

static bool read_source(wf_specimen *specimen, reader *r, wf_error *err)
{
    wf_ids *ids = &r->text_ids;
    specimen->windows = 1;
    specimen->source_length = r->source->shape.dims[0].name;
    return wf_list_add(ids, WF_EOS, err) &&
           check_fit("text", ids->count, wf_shape_count(&r->source->shape), err) &&
           spell(r, ids, 0, &specimen->source, err) &&
           feed(specimen, r->source, ids->items, ids->count, err);
}

/* The decoder reads padding and then the target, as it writes the target and then its end. */
static bool read_target(wf_specimen *specimen, reader *r, wf_error *err)
{
    const int64_t length = wf_shape_count(&r->tokens->shape);
    wf_ids *ids = &r->target_ids;
    if (r->options->target)
        wf_text_add(&r->target, "%s", r->options->target);
    else if (!translate(r, err))
        return false;
    if (!wf_list_add(ids, WF_PAD, err) || !encode(r, &r->target, ids, err) ||
        !wf_list_add(ids, WF_EOS, err))
        return false;
    if (!r->options->target)
        ids->count = wf_min_i64(ids->count, length + 1);
    const int64_t count = ids->count - 1;
    if (!check_fit("target", count, length, err) || !spell(r, ids, 1, &specimen->read, err))
        return false;
    specimen->read.count = count;
    specimen->written = (wf_pieces){specimen->read.items + 1, count};
    return feed(specimen, r->tokens, ids->items, count, err);
}

/* An encoder reads the text between its special tokens, and is told where the padding is. */
static bool read_framed(wf_specimen *specimen, reader *r, wf_error *err)
{
    if (!r->options->text || !r->options->text[0] || r->options->target)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "this model is an encoder, so give it a text to look at, and no target");
    wf_token_list input = {0};
    wf_ids ones = {0};
    wf_ids *ids = &r->text_ids;
    bool ok = wf_vocab_input(r->vocab, r->options->text, NULL, 0, &input, err);
    for (int64_t i = 0; ok && i < input.count; i++)
        ok = wf_list_add(ids, input.items[i].id, err) && wf_list_add(&ones, 1, err);
    specimen->windows = 1;
    ok = ok && check_fit("text", ids->count, wf_shape_count(&r->tokens->shape), err) &&
         spell(r, ids, 0, &specimen->read, err) &&
         feed(specimen, r->tokens, ids->items, ids->count, err) &&
         feed(specimen, r->mask, ones.items, ones.count, err);
    free(ones.items);
    free(input.items);
    return ok;
}

static bool read_specimen(wf_specimen *specimen, reader *r, wf_error *err)
{
    if (r->mask && wf_vocab_is_pretrained(r->vocab))
        return read_framed(specimen, r, err);
    if (r->options->text)
        wf_text_add(&r->text, "%s", r->options->text);
    else if (!take_held_out(r, err))
        return false;
    if (!encode(r, &r->text, &r->text_ids, err))
        return false;
    if (r->text_ids.count == 0)
        return wf_fail_as(err, WF_BAD_USAGE, "the text is empty; give a few words to look at");
    if (!r->source)
        return read_running_text(specimen, r, err);
    return read_source(specimen, r, err) && read_target(specimen, r, err);
}

bool wf_specimen_read(wf_specimen *specimen, const wf_graph *g, const wf_recipe *recipe,
                      const wf_bundle *checkpoint, const wf_inspect_options *options,
                      wf_arena *arena, wf_error *err)
{
    wf_form form;
    int64_t batch = 0;
    if (!wf_form_of_graph(g, &form, &batch, err))
        return false;
    reader r = {recipe, checkpoint, options, .arena = arena};
    r.tokens = ids_field(&form, "tokens");
    r.mask = ids_field(&form, "mask");
    r.source = ids_field(&form, "source");
    if (!r.tokens || wf_shape_count(&r.tokens->shape) == 0)
        return wf_fail(err, "this model reads no text; train one that does, such as moe_tiny");
    r.vocab = wf_vocab_load(&recipe->tensors, err);
    const bool ok = r.vocab && read_specimen(specimen, &r, err);
    wf_vocab_free(r.vocab);
    wf_text_clear(&r.text);
    wf_text_clear(&r.target);
    free(r.text_ids.items);
    free(r.target_ids.items);
    return ok;
}
