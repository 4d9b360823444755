#include "src/optim/kfac/report.h"

#include <ctype.h>
#include <inttypes.h>

#include "src/graph/build.h"
#include "src/graph/ragged.h"
#include "src/optim/kfac/reading.h"

static const char *kind_of(const wf_block *block)
{
    static const char *const kinds[] = {
        [WF_BLOCK_DENSE] = "dense",           [WF_BLOCK_CONVOLUTION] = "convolution",
        [WF_BLOCK_TRANSPOSED] = "transposed", [WF_BLOCK_DEPTHWISE] = "depthwise",
        [WF_BLOCK_EMBEDDING] = "embedding",   [WF_BLOCK_SCALE_SHIFT] = "scale and shift",
        [WF_BLOCK_GENERIC] = "generic",
    };
    if (block->kind == WF_BLOCK_SCALE_SHIFT && !(block->weight && block->bias))
        return block->weight ? "scale" : "shift";
    return kinds[block->kind];
}

static wf_phrase side_text(bool diagonal, int64_t size)
{
    return wf_format("%s%" PRId64, diagonal ? "diag " : "", size);
}

static wf_phrase factors_of(const wf_block *block)
{
    int64_t inputs;
    int64_t outputs;
    wf_block_sides(block, &inputs, &outputs);
    inputs += block->weight && block->bias;
    const char *approximation = wf_block_approximation(block);
    wf_phrase sizes = side_text(wf_same(approximation, "diagonal"), inputs * outputs);
    if (wf_starts_with(approximation, "kron")) {
        const bool looks_up = block->kind == WF_BLOCK_EMBEDDING;
        sizes =
            wf_format("%s x %s", side_text(block->options.diagonal_inputs || looks_up, inputs).text,
                      side_text(block->options.diagonal_outputs, outputs).text);
    }
    if (block->batch.count == 0)
        return sizes;
    const wf_shape batch = wf_shape_only(&block->weight->shape, &block->batch);
    return wf_format("%" PRId64 " of %s", wf_shape_count(&batch), sizes.text);
}

static wf_phrase uses_of(const wf_block *block, const wf_layer *layer)
{
    if (!block->repeated)
        return wf_format("%s", block->kind == WF_BLOCK_GENERIC ? "" : "once");
    if (layer->folding.dim)
        return wf_format("%" PRId64 " folded into %s",
                         wf_shape_size(&layer->folding.parts, layer->rows.along),
                         layer->folding.dim);
    const int calls = layer->rows.use_count;
    wf_phrase text = calls > 1 ? wf_format("%d calls", calls) : (wf_phrase){0};
    if (wf_ragged_of(layer->sites->s).counts)
        return wf_format("%s%stokens sent to it", text.text, calls > 1 ? ", " : "");
    const wf_shape rows = wf_layer_rows(layer, layer->sites);
    wf_shape repeats = wf_shape_without(&rows, &layer->rows.examples);
    const int time = layer->rows.along ? wf_shape_find(&repeats, layer->rows.along) : -1;
    if (time > 0) { /* It is named first. */
        const wf_dim first = repeats.dims[0];
        repeats.dims[0] = repeats.dims[time];
        repeats.dims[time] = first;
    }
    for (int i = 0; i < repeats.rank; i++)
        text = wf_format("%s%s%s%s", text.text, *text.text ? ", " : "", i ? "" : "along ",
                         repeats.dims[i].name);
    return text;
}

static json_t *describe(const wf_block *block, const wf_layer *layer)
{
    return json_pack("{s:s, s:s*, s:s*, s:s, s:s, s:s, s:s, s:b}", "layer", block->name, "weight",
                     wf_value_name(block->weight), "bias", wf_value_name(block->bias), "kind",
                     kind_of(block), "approximation", wf_block_approximation(block), "factors",
                     factors_of(block).text, "uses", uses_of(block, layer).text, "empirical",
                     layer->empirical);
}

json_t *wf_kfac_report(const wf_kfac_model *model, wf_error *err)
{
    json_t *report = json_pack("{s:s, s:s*, s:[]}", "estimation", model->estimation, "notice",
                               model->notice, "blocks");
    bool ok = report != NULL;
    for (int i = 0; ok && i < model->block_count; i++)
        ok = json_array_append_new(json_object_get(report, "blocks"),
                                   describe(&model->blocks[i], &model->reading->layers[i])) == 0;
    if (ok)
        return report;
    json_decref(report);
    wf_error_set(err, WF_FAILED,
                 "K-FAC's blocks cannot be listed: a name is not UTF-8, or memory ran out");
    return NULL;
}

/* The table */

static const char *const columns[] = {"layer", "kind", "approximation", "factors", "uses"};
enum { COLUMNS = WF_COUNT(columns) };

static const char *member(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static wf_phrase without_numbers(const json_t *block)
{
    wf_phrase pattern = {0};
    size_t length = 0;
    for (const char *c = member(block, "layer"); *c && length + 1 < sizeof pattern.text; c++) {
        if (!isdigit((unsigned char)*c))
            pattern.text[length++] = *c;
        else if (!isdigit((unsigned char)c[1]))
            pattern.text[length++] = '*';
    }
    return pattern;
}

static bool are_alike(const json_t *a, const json_t *b)
{
    for (int i = 1; i < COLUMNS; i++)
        if (!wf_same(member(a, columns[i]), member(b, columns[i])))
            return false;
    return json_equal(json_object_get(a, "empirical"), json_object_get(b, "empirical")) &&
           wf_same(without_numbers(a).text, without_numbers(b).text);
}

/* False if an earlier block's line stands for this one. */
static bool fill_line(const json_t *report, size_t index, wf_phrase *cells)
{
    const json_t *blocks = json_object_get(report, "blocks");
    const json_t *block = json_array_get(blocks, index);
    int alike = 0;
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        alike += are_alike(block, json_array_get(blocks, i));
        if (alike > 0 && i < index)
            return false;
    }
    for (int i = 0; i < COLUMNS; i++)
        cells[i] = wf_format("%s", member(block, columns[i]));
    if (alike > 1)
        cells[0] = wf_format("%s (%d)", without_numbers(block).text, alike);
    if (json_is_true(json_object_get(block, "empirical")) &&
        !wf_same(member(report, "estimation"), "empirical"))
        cells[2] = wf_format("%s, empirical", member(block, columns[2]));
    return true;
}

static int characters_in(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xC0) != 0x80;
    return count;
}

static void add_line(wf_text *text, const wf_phrase *cells, const int *widths)
{
    int gap = 2;
    for (int i = 0; i < COLUMNS && *cells[i].text; i++) {
        wf_text_add(text, "%*s%s", gap, "", cells[i].text);
        gap = 2 + widths[i] - characters_in(cells[i].text);
    }
    wf_text_add(text, "\n");
}

void wf_kfac_report_table(const json_t *report, wf_text *text)
{
    const size_t count = json_array_size(json_object_get(report, "blocks"));
    wf_phrase titles[COLUMNS];
    wf_phrase cells[COLUMNS];
    int widths[COLUMNS];
    for (int i = 0; i < COLUMNS; i++) {
        titles[i] = wf_format("%s", columns[i]);
        widths[i] = characters_in(columns[i]);
    }
    for (size_t index = 0; index < count; index++)
        for (int i = fill_line(report, index, cells) ? 0 : COLUMNS; i < COLUMNS; i++)
            widths[i] = (int)wf_max_i64(widths[i], characters_in(cells[i].text));
    wf_text_add(text, "K-FAC has %zu block%s, with the estimation '%s':\n", count,
                count == 1 ? "" : "s", member(report, "estimation"));
    add_line(text, titles, widths);
    for (size_t index = 0; index < count; index++)
        if (fill_line(report, index, cells))
            add_line(text, cells, widths);
}
