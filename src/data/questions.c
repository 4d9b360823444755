#include "src/data/questions.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "src/data/encoding.h"
#include "src/data/question_set.h"
#include "src/graph/labels.h"

enum { FILES = 2 };

static const char *const packed_names[FILES] = {WF_PACKED_DATA "train", WF_PACKED_DATA "val"};

wf_question_set *wf_question_set_of(const wf_dataset *data)
{
    assert(data->kind == &wf_questions_data);
    return data->state;
}

const wf_questions *wf_questions_file(const wf_dataset *data, wf_split file)
{
    const wf_questions *questions = &wf_question_set_of(data)->files[file];
    return questions->list.count > 0 ? questions : NULL;
}

/* Opening */

static uint64_t hash_string(const char *string, uint64_t seed)
{
    return wf_hash(string, strlen(string), seed);
}

/* The digest is of what the files say, so that packing them does not change it. */
static void set_digest(wf_dataset *data)
{
    for (int file = 0; file < FILES; file++) {
        const wf_questions *questions = &wf_question_set_of(data)->files[file];
        uint64_t digest = data->digest + (uint64_t)questions->list.count;
        for (int64_t i = 0; i < questions->list.count; i++) {
            const wf_question *q = &questions->list.items[i];
            digest = hash_string(q->passage, hash_string(q->question, digest));
            digest = wf_hash(&q->place, sizeof q->place, digest);
            for (int64_t k = 0; k < q->answer_count; k++)
                digest = hash_string(q->answers[k], digest);
        }
        data->digest = digest;
    }
}

static bool read_file(wf_questions *questions, const char *path, wf_text *absolute, wf_error *err)
{
    if (!wf_squad_read(path, questions, err))
        return false;
    wf_text_add(absolute, "%s", absolute->length > 0 ? "," : "");
    wf_path_add_absolute(absolute, path);
    return true;
}

static bool open_files(wf_dataset *data, const char *source, wf_text *absolute, wf_error *err)
{
    wf_questions *files = wf_question_set_of(data)->files;
    char *first = wf_copy_string(source, err);
    char *comma = first ? wf_source_comma(first) : NULL;
    if (comma)
        *comma = '\0';
    const bool ok = first && read_file(&files[0], first, absolute, err) &&
                    (!comma || read_file(&files[1], comma + 1, absolute, err));
    free(first);
    if (ok)
        set_digest(data);
    return ok;
}

static bool recognizes(const char *source)
{
    wf_text head = {0};
    const bool found = strcasecmp(wf_path_extension(source).text, "json") == 0 &&
                       wf_text_file_peek(source, &head) &&
                       strstr(wf_text_string(&head), "\"data\"") &&
                       strstr(wf_text_string(&head), "\"paragraphs\"");
    wf_text_clear(&head);
    return found;
}

static bool pack_file(const wf_questions *questions, const char *name, wf_bundle *tensors,
                      wf_error *err)
{
    char *text = json_dumps(questions->document, JSON_COMPACT);
    if (!text)
        return wf_fail(err, "out of memory while packing the questions");
    wf_tensor *t = wf_tensor_new(WF_UINT8, WF_SHAPE({"byte", (int64_t)strlen(text)}), text, err);
    const bool ok = t && wf_bundle_put(tensors, name, t, err);
    wf_tensor_unref(t);
    free(text);
    return ok;
}

bool wf_questions_pack(const wf_dataset *data, wf_bundle *tensors, wf_error *err)
{
    for (int file = 0; file < FILES; file++) {
        const wf_questions *questions = wf_questions_file(data, (wf_split)file);
        if (questions && !pack_file(questions, packed_names[file], tensors, err))
            return false;
    }
    return true;
}

static bool unpack_file(const wf_tensor *t, const char *name, wf_questions *questions,
                        wf_error *err)
{
    wf_spool bytes = {0};
    const bool ok = wf_spool_add(&bytes, wf_tensor_data(t), wf_tensor_bytes(t), err) &&
                    wf_squad_parse(name, wf_spool_whole(&bytes), questions, err);
    wf_spool_clear(&bytes);
    return ok;
}

static bool unpack(wf_dataset *data, const wf_bundle *tensors, wf_error *err)
{
    if (!wf_bundle_get(tensors, packed_names[0]))
        return wf_fail(err, "the run's data is damaged: it has no questions");
    for (int file = 0; file < FILES; file++) {
        const wf_tensor *t = wf_bundle_get(tensors, packed_names[file]);
        if (t && !unpack_file(t, packed_names[file], &wf_question_set_of(data)->files[file], err))
            return false;
    }
    set_digest(data);
    return true;
}

void wf_question_set_forget(wf_question_set *set)
{
    wf_spool_clear(&set->ids);
    wf_spool_clear(&set->segments);
    for (int split = 0; split < WF_SPLITS; split++)
        wf_spool_clear(&set->windows[split]);
}

static void clear(wf_dataset *data)
{
    wf_question_set_forget(wf_question_set_of(data));
    for (int file = 0; file < FILES; file++)
        wf_questions_clear(&wf_question_set_of(data)->files[file]);
}

/* Describing */

static wf_phrase count_of(int64_t count, const char *noun)
{
    return wf_format("%s %s%s", wf_format_count(count).text, noun, count == 1 ? "" : "s");
}

static void list_flaws(const wf_dataset *data, const char *lead, wf_text *lines)
{
    for (int file = 0; file < FILES; file++) {
        const wf_questions *q = &wf_question_set_of(data)->files[file];
        const wf_phrase noun = wf_format("%s question", wf_question_split_title(file));
        const wf_phrase all = count_of(q->list.count, noun.text);
        if (q->mended.count > 0)
            wf_text_add(lines,
                        "%sfor %s of the %s, the answer is taken where its text lies nearest to "
                        "its start; first %s\n",
                        lead, wf_format_count(q->mended.count).text, all.text,
                        q->mended.first.text);
        if (q->lost.count > 0)
            wf_text_add(lines,
                        "%sfor %s of the %s, the passage does not contain the answer, so the loss "
                        "leaves them out; first %s\n",
                        lead, wf_format_count(q->lost.count).text, all.text, q->lost.first.text);
    }
}

void wf_questions_list_flaws(const wf_dataset *data, wf_text *lines)
{
    list_flaws(data, "", lines);
}

static void describe_file(const wf_questions *questions, wf_text *text)
{
    const wf_question *items = questions->list.items;
    int64_t passages = 0;
    for (int64_t i = 0; i < questions->list.count; i++)
        passages += i == 0 || !wf_same(items[i].passage, items[i - 1].passage);
    wf_text_add(text, "%s about %s", count_of(questions->list.count, "question").text,
                count_of(passages, "passage").text);
    if (questions->unanswerable > 0)
        wf_text_add(text, " (%s with no answer)", wf_format_count(questions->unanswerable).text);
}

static bool describe(const wf_dataset *data, wf_text *text, wf_error *err)
{
    (void)err;
    describe_file(wf_questions_file(data, WF_SPLIT_TRAIN), text);
    if (wf_questions_file(data, WF_SPLIT_EVAL)) {
        wf_text_add(text, "; held out, ");
        describe_file(wf_questions_file(data, WF_SPLIT_EVAL), text);
    }
    wf_text flaws = {0};
    list_flaws(data, "warning: ", &flaws);
    if (flaws.length > 0)
        wf_text_add(text, "\n%.*s", (int)flaws.length - 1, flaws.bytes);
    wf_text_clear(&flaws);
    return true;
}

/* Splits */

static int by_value(const void *first, const void *second)
{
    const uint64_t a = *(const uint64_t *)first;
    const uint64_t b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

/* A passage is held out if its hash is below the bound, so a file may repeat it anywhere. */
static bool find_bound(const wf_questions *questions, double share, uint64_t *bound, wf_error *err)
{
    const int64_t count = questions->list.count;
    uint64_t *hashes = wf_alloc_array(count, sizeof *hashes, err);
    if (!hashes)
        return false;
    for (int64_t i = 0; i < count; i++)
        hashes[i] = hash_string(questions->list.items[i].passage, 0);
    qsort(hashes, (size_t)count, sizeof *hashes, by_value);
    int64_t passages = 0;
    for (int64_t i = 0; i < count; i++)
        if (passages == 0 || hashes[i] != hashes[passages - 1])
            hashes[passages++] = hashes[i];
    const int64_t held = wf_max_i64(llround(share * (double)passages), 1);
    *bound = hashes[wf_min_i64(held, passages - 1)];
    free(hashes);
    return held < passages ||
           wf_fail(err,
                   "holding out %g of %s leaves none to train on; add passages, or give a file of "
                   "held-out questions",
                   share, count_of(passages, "passage").text);
}

static bool check_answered(const wf_questions *all, wf_split file, wf_error *err)
{
    for (const wf_question *q = all->list.items; q < all->list.items + all->list.count; q++)
        if (!q->answers)
            return wf_fail(err,
                           "the %s question %s has no \"answers\"; give them, or [] if the passage "
                           "has none",
                           wf_question_split_title(file), wf_quoted(q->id).text);
    return true;
}

bool wf_questions_of_split(const wf_dataset *data, double share, wf_split split,
                           wf_question_list *questions, wf_error *err)
{
    const bool apart = wf_questions_file(data, WF_SPLIT_EVAL) != NULL;
    const wf_split file = apart ? split : WF_SPLIT_TRAIN;
    const wf_questions *all = wf_questions_file(data, file);
    uint64_t bound = 0;
    if (!check_answered(all, file, err) ||
        (!apart && share > 0 && !find_bound(all, share, &bound, err)))
        return false;
    for (const wf_question *q = all->list.items; q < all->list.items + all->list.count; q++) {
        const bool wanted =
            apart || (hash_string(q->passage, 0) < bound) == (split == WF_SPLIT_EVAL);
        if (wanted && !wf_list_add(questions, q, err))
            return false;
    }
    return true;
}

const wf_data_kind wf_questions_data = {
    .name = "squad",
    .content = "questions",
    .help = "Questions about passages, from JSON in the format of SQuAD 1.1 or 2.0.",
    .takes_held_out = true,
    .state_size = sizeof(wf_question_set),
    .open = open_files,
    .unpack = unpack,
    .clear = clear,
    .recognizes = recognizes,
    .describe = describe,
    .check = wf_question_set_check,
    .count = wf_question_set_count,
    .fill = wf_question_set_fill,
    .measure = wf_question_set_measure,
};
