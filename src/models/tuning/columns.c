#include "src/models/tuning/columns.h"

#include "src/data/pieces.h"
#include "src/graph/labels.h"
#include "src/models/tuning/objective.h"

/* The first of each list that a file has is taken, whatever its case. */
static const char *const text_names[] = {"text",    "sentence", "review",   "content", "comment",
                                         "message", "tweet",    "document", "body",    NULL};
static const char *const label_names[] = {
    "label", "gold_label", "labels",       "class",   "target", "sentiment", "category",
    "score", "rating",     "is_duplicate", "quality", "y",      NULL};
static const char *const pair_names[][2] = {
    {"sentence1", "sentence2"}, {"sentence_a", "sentence_b"}, {"premise", "hypothesis"},
    {"question1", "question2"}, {"question", "sentence"},     {"question", "passage"},
    {"text1", "text2"},         {"text_a", "text_b"},         {"text", "text_pair"},
    {"text", "pair"},           {"#1 String", "#2 String"},
};
static const char *const index_names[] = {"", "id", "idx", "index", "row", "Unnamed: 0", NULL};

wf_columns wf_columns_of(const wf_config *config)
{
    return (wf_columns){wf_config_string(config, "text_column"),
                        wf_config_string(config, "pair_column"),
                        wf_config_string(config, "label_column")};
}

/* Leaves `name` NULL if nobody has chosen. */
static bool read_choice(const wf_dataset *data, const wf_config *config, const char *setting,
                        const char **name, wf_error *err)
{
    *name = json_string_value(json_object_get(wf_labelled_choices(data), setting));
    if (!wf_setting_is_given(config, setting))
        return true;
    if (*name && !wf_config_is(config, setting, *name))
        return wf_fail(err, "%s is %s, but the data was opened with %s; leave one out", setting,
                       wf_quoted(wf_config_string(config, setting)).text, wf_quoted(*name).text);
    *name = wf_config_string(config, setting);
    return true;
}

static bool is_taken(const wf_columns *c, const char *name)
{
    return (c->text && wf_same(c->text, name)) || (c->label && wf_same(c->label, name)) ||
           (c->pair && c->pair[0] && wf_same(c->pair, name));
}

static const char *find_free(const wf_cells *cells, const wf_columns *c, const char *name)
{
    for (int64_t i = 0; i < cells->columns; i++)
        if (strcasecmp(wf_cells_name(cells, i), name) == 0 && !is_taken(c, wf_cells_name(cells, i)))
            return wf_cells_name(cells, i);
    return NULL;
}

static const char *find_any(const wf_cells *cells, const wf_columns *c, const char *const *names)
{
    const char *found = NULL;
    for (; !found && *names; names++)
        found = find_free(cells, c, *names);
    return found;
}

static bool could_be_guessed(const wf_columns *c, const char *name)
{
    for (const char *const *index = index_names; *index; index++)
        if (strcasecmp(*index, name) == 0)
            return false;
    return !is_taken(c, name);
}

/* The one with the most bytes that are no numbers. */
static const char *wordiest(const wf_cells *cells, const wf_columns *c)
{
    const char *best = NULL;
    size_t most = 0;
    for (int64_t i = 0; i < cells->columns; i++) {
        size_t bytes = 0;
        for (int64_t row = 0; row < cells->rows; row++) {
            const char *cell = wf_cells_at(cells, row, i);
            bytes += wf_cell_number(cell, &(double){0}) ? 0 : strlen(cell);
        }
        if (bytes > most && could_be_guessed(c, wf_cells_name(cells, i))) {
            most = bytes;
            best = wf_cells_name(cells, i);
        }
    }
    return best;
}

static const char *only_other(const wf_cells *cells, const wf_columns *c)
{
    const char *found = NULL;
    for (int64_t i = 0; i < cells->columns; i++) {
        if (!could_be_guessed(c, wf_cells_name(cells, i)))
            continue;
        if (found)
            return NULL;
        found = wf_cells_name(cells, i);
    }
    return found;
}

static void guess(wf_columns *c, const wf_cells *cells)
{
    for (int i = 0; !c->text && !c->pair && i < WF_COUNT(pair_names); i++) {
        const char *first = find_free(cells, c, pair_names[i][0]);
        const char *second = find_free(cells, c, pair_names[i][1]);
        if (first && second)
            *c = (wf_columns){first, second, c->label};
    }
    c->pair = c->pair ? c->pair : "";
    c->label = c->label ? c->label : find_any(cells, c, label_names);
    c->text = c->text ? c->text : find_any(cells, c, text_names);
    c->text = c->text ? c->text : wordiest(cells, c);
    c->label = c->label ? c->label : only_other(cells, c);
}

static bool check_found(const wf_dataset *data, const char *name, const char *what, wf_error *err)
{
    if (name)
        return wf_labelled_column(data, name, &(wf_column){0}, err);
    const wf_cells *cells = wf_labelled_cells(data, WF_SPLIT_TRAIN);
    wf_text names = {0};
    wf_cells_list(cells, &names);
    wf_error_set(err, WF_FAILED,
                 "no column of '%s' is plainly the %s; it has %s, so name one with %s_column",
                 cells->origin.text, what, wf_text_string(&names), what);
    wf_text_clear(&names);
    return false;
}

bool wf_columns_check_read(const wf_dataset *data, const wf_config *config, wf_error *err)
{
    json_t *choices = wf_labelled_choices(data);
    for (void *at = json_object_iter(choices); at; at = json_object_iter_next(choices, at)) {
        const char *setting = json_object_iter_key(at);
        const char *column = json_string_value(json_object_iter_value(at));
        if (column && *column && wf_config_find(config, setting, &(wf_error){0}) < 0)
            return wf_fail(
                err, "the data was opened with the %s %s, which %s does not read; leave it out",
                setting, wf_quoted(column).text, wf_config_name(config));
    }
    return true;
}

bool wf_columns_choose(wf_columns *c, const wf_dataset *data, const wf_config *config,
                       wf_error *err)
{
    if (!read_choice(data, config, "text_column", &c->text, err) ||
        !read_choice(data, config, "pair_column", &c->pair, err) ||
        !read_choice(data, config, "label_column", &c->label, err))
        return false;
    guess(c, wf_labelled_cells(data, WF_SPLIT_TRAIN));
    if (!check_found(data, c->text, "text", err) ||
        (c->pair[0] && !check_found(data, c->pair, "pair", err)) ||
        !check_found(data, c->label, "label", err))
        return false;
    return !is_taken(&(wf_columns){c->text, c->pair}, c->label) ||
           wf_fail(err, "the column %s is named as a text and as the label; name two",
                   wf_quoted(c->label).text);
}

const char *wf_columns_choose_text(const wf_dataset *data, const wf_config *config, wf_error *err)
{
    const wf_cells *cells = wf_labelled_cells(data, WF_SPLIT_TRAIN);
    wf_columns c = {0};
    if (!read_choice(data, config, "text_column", &c.text, err))
        return NULL;
    c.text = c.text ? c.text : find_any(cells, &c, text_names);
    c.text = c.text ? c.text : wordiest(cells, &c);
    return check_found(data, c.text, "text", err) ? c.text : NULL;
}

/* A vocabulary */

static bool add_texts(wf_text *sample, const wf_dataset *data, const char *name,
                      const wf_split *splits, wf_error *err)
{
    wf_column column;
    if (!wf_labelled_column(data, name, &column, err))
        return false;
    const int64_t most = sample->length + WF_PIECES_SAMPLE;
    for (int64_t i = 0; i < column.rows && sample->length < most; i++) {
        const int64_t row = wf_example_item((wf_example){0, WF_SPLIT_EVAL, i}, column.rows);
        if (splits[row] == WF_SPLIT_TRAIN)
            wf_text_add(sample, "%s\n", wf_column_at(&column, row));
    }
    return !sample->failed || wf_fail(err, "out of memory");
}

wf_vocab *wf_columns_learn_vocab(const wf_columns *columns, const wf_dataset *data,
                                 const wf_split *splits, const wf_config *config, wf_error *err)
{
    wf_text sample = {0};
    const bool ok = add_texts(&sample, data, columns->text, splits, err) &&
                    (!columns->pair[0] || add_texts(&sample, data, columns->pair, splits, err));
    const wf_pieces_spec spec = wf_tuning_pieces(config);
    wf_vocab *vocab =
        ok ? wf_pieces_learn(spec, wf_text_string(&sample), sample.length, err) : NULL;
    wf_text_clear(&sample);
    return vocab;
}

bool wf_columns_pack(const wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                     wf_bundle *tensors, wf_error *err)
{
    (void)recipe;
    (void)config;
    return wf_labelled_pack(data, tensors, err);
}
