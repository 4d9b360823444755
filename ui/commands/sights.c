#include "ui/commands/sights.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/graph/labels.h"
#include "ui/commands/output.h"
#include "ui/plot/tokens.h"

enum { COMMONEST = 8, MOST_CONTINUATIONS = 3 };

bool wf_session_inspect(wf_session *session, int64_t id, wf_sight *sight, wf_error *err)
{
    wf_loaded_run run = {0};
    const bool ok =
        wf_session_load_model(session, id, &run, err) &&
        wf_inspect(&sight->inspection, &run.recipe, &run.checkpoint, &sight->options, err);
    sight->title = wf_format("%s in run %" PRId64 " at step %s",
                             sight->options.what == WF_INSPECT_ROUTING ? "routing" : "attention",
                             id, wf_format_count(run.step).text);
    wf_loaded_run_clear(&run);
    return ok;
}

/* The making of one panel. After an error, which stays in the plot, its strings may be NULL. */
typedef struct {
    wf_plot *plot;
    wf_arena arena;
} maker;

static void *take(maker *m, int64_t count, size_t size)
{
    return wf_arena_alloc(&m->arena, count, size, &m->plot->error);
}

/* Clears the text. */
static const char *keep(maker *m, wf_text *text)
{
    const char *kept =
        wf_arena_copy(&m->arena, wf_text_string(text), text->length + 1, 1, &m->plot->error);
    wf_text_clear(text);
    return kept ? kept : "";
}

static int64_t continuations(const char *bytes)
{
    int64_t count = 0;
    while (count < MOST_CONTINUATIONS && ((unsigned char)bytes[count] & 0xC0) == 0x80)
        count++;
    return count;
}

/* Each character goes to the token in which it starts, which may leave a later one "". */
static const char **whole_characters(maker *m, wf_pieces pieces)
{
    const char **tokens = take(m, pieces.count, sizeof *tokens);
    wf_text all = {0};
    for (int64_t i = 0; i < pieces.count; i++)
        wf_text_add(&all, "%s", pieces.items[i]);
    const char *end = all.failed ? NULL : wf_text_string(&all);
    const char *start = end;
    for (int64_t i = 0; tokens && i < pieces.count; i++) {
        wf_text token = {0};
        if (end) {
            end += strlen(pieces.items[i]);
            const char *next = end > start ? end + continuations(end) : start;
            wf_text_add_bytes(&token, start, next - start);
            start = next;
        }
        tokens[i] = keep(m, &token);
    }
    wf_text_clear(&all);
    return tokens;
}

/* A token by itself, with its white space made visible. */
static void add_label(wf_text *out, const char *token)
{
    if (!*token)
        wf_text_add(out, "%s", WF_SIGN_REST);
    for (const char *at = token; *at; at++) {
        if (*at == ' ' || *at == '\n')
            wf_text_add(out, "%s", *at == ' ' ? WF_SIGN_SPACE : WF_SIGN_NEWLINE);
        else
            wf_text_add_bytes(out, at, 1);
    }
}

static const char **labels_of(maker *m, wf_pieces pieces)
{
    const char **labels = whole_characters(m, pieces);
    for (int64_t i = 0; labels && i < pieces.count; i++) {
        wf_text label = {0};
        add_label(&label, labels[i]);
        labels[i] = keep(m, &label);
    }
    return labels;
}

static void add_attention(maker *m, const wf_layer_sight *layer, int64_t first_head)
{
    const int64_t heads = wf_shape_size(wf_tensor_shape(layer->weights), "head");
    const char **names = take(m, heads, sizeof *names);
    for (int64_t i = 0; names && i < heads; i++) {
        wf_text name = {0};
        wf_text_add(&name, "head %" PRId64, first_head + i);
        names[i] = keep(m, &name);
    }
    const wf_token_maps maps = {.shares = wf_tensor_data(layer->weights),
                                .count = heads,
                                .rows = layer->tokens.count,
                                .columns = layer->keys.count,
                                .names = names,
                                .row_labels = labels_of(m, layer->tokens),
                                .column_labels = labels_of(m, layer->keys)};
    if (names && maps.row_labels && maps.column_labels)
        wf_plot_add_token_maps(m->plot, layer->name, &maps);
}

/* Puts a token's choices in the order of their gates, and what was dropped last. */
static void rank_choices(int32_t *experts, double *gates, int64_t k)
{
    for (int64_t i = 1; i < k; i++) {
        const int32_t expert = experts[i];
        const double gate = gates[i];
        int64_t at = i;
        for (; expert > 0 && at > 0 && (experts[at - 1] == 0 || gates[at - 1] < gate); at--) {
            experts[at] = experts[at - 1];
            gates[at] = gates[at - 1];
        }
        experts[at] = expert;
        gates[at] = gate;
    }
}

/* Uses up the counts. */
static void add_commonest(wf_text *out, const wf_lexicon *kinds, int64_t *counts)
{
    for (int shown = 0; shown < COMMONEST; shown++) {
        int64_t best = 0;
        for (int64_t i = 1; i < kinds->count; i++)
            best = counts[i] > counts[best] ? i : best;
        if (counts[best] == 0)
            return;
        counts[best] = 0;
        wf_text_add(out, " ");
        add_label(out, wf_lexicon_at(kinds, best));
    }
}

/* The share of the tokens for which an expert came first, and the commonest of them. */
static const char *legend_of(maker *m, const wf_tinted_text *text, int expert)
{
    int64_t *counts = wf_alloc_array(text->count, sizeof *counts, &m->plot->error);
    wf_lexicon kinds = {0};
    int64_t total = 0;
    for (int64_t i = 0; counts && i < text->count; i++) {
        if (text->groups[i * text->k] != expert)
            continue;
        total++;
        const int64_t kind = wf_lexicon_add(&kinds, text->tokens[i], &m->plot->error);
        if (kind >= 0)
            counts[kind] += *text->tokens[i] != '\0';
    }
    wf_text line = {0};
    wf_text_add(&line, "%3.0f%%", 100 * (double)total / (double)text->count);
    if (counts)
        add_commonest(&line, &kinds, counts);
    wf_lexicon_clear(&kinds);
    free(counts);
    return keep(m, &line);
}

static wf_phrase routing_title(const char *name, const wf_tinted_text *text)
{
    int64_t dropped = 0;
    for (int64_t i = 0; i < text->count; i++)
        dropped += text->groups[i * text->k] == 0;
    if (dropped == 0)
        return wf_format("%s", name);
    return wf_format("%.160s: %" PRId64 " of %" PRId64 " tokens dropped", name, dropped,
                     text->count);
}

static void add_routing(maker *m, const wf_layer_sight *layer, int expert_count)
{
    const int64_t cells = wf_tensor_count(layer->experts);
    wf_error *err = &m->plot->error;
    int32_t *experts =
        wf_arena_copy(&m->arena, wf_tensor_data(layer->experts), cells, sizeof *experts, err);
    double *gates =
        wf_arena_copy(&m->arena, wf_tensor_data(layer->weights), cells, sizeof *gates, err);
    const char **legend = take(m, expert_count, sizeof *legend);
    const wf_tinted_text text = {.tokens = whole_characters(m, layer->tokens),
                                 .count = layer->tokens.count,
                                 .k = cells / layer->tokens.count,
                                 .groups = experts,
                                 .weights = gates,
                                 .noun = "expert",
                                 .legend = legend,
                                 .group_count = expert_count};
    if (!experts || !gates || !legend || !text.tokens)
        return;
    for (int64_t i = 0; i < cells; i += text.k)
        rank_choices(experts + i, gates + i, text.k);
    for (int i = 0; i < expert_count; i++)
        legend[i] = legend_of(m, &text, i + 1);
    wf_plot_add_tinted_text(m->plot, routing_title(layer->name, &text).text, &text);
}

void wf_plot_add_sight(wf_plot *plot, const wf_sight *sight)
{
    const wf_inspection *inspection = &sight->inspection;
    wf_plot_set_title(plot, sight->title.text);
    for (int64_t i = 0; i < inspection->layers.count; i++) {
        const wf_layer_sight *layer = &inspection->layers.items[i];
        maker m = {plot};
        if (layer->experts)
            add_routing(&m, layer, (int)inspection->expert_count);
        else
            add_attention(&m, layer, wf_max_i64(sight->options.head, 1));
        wf_arena_clear(&m.arena);
    }
}
