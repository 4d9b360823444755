#include "src/data/squad.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/names.h"
#include "src/data/files.h"
#include "src/graph/labels.h"

typedef struct {
    wf_questions *questions;
    json_t *ids;      /* those so far, as keys */
    wf_question next; /* with the title and the passage that the reader is in */
    size_t indices[4];
    int depth;      /* how many of the indices lead to what is being read */
    bool placed;    /* an `answer_start` of the question has led to its text */
    wf_phrase flaw; /* of the answer that gave its place, or else of its first */
    wf_error *err;
} reader;

static const char *const levels[] = {"data", "paragraphs", "qas", "answers"};

/* "data[0].paragraphs[2]" */
static wf_phrase place_in_file(const reader *r)
{
    wf_phrase place = {0};
    for (int level = 0; level < r->depth; level++)
        place = wf_format("%s%s%s[%zu]", place.text, level > 0 ? "." : "", levels[level],
                          r->indices[level]);
    return place;
}

/* Members */

static const char *kind_of(const json_t *value)
{
    static const char *const kinds[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",   [JSON_STRING] = "a string",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a decimal", [JSON_TRUE] = "true",
        [JSON_FALSE] = "false",      [JSON_NULL] = "null",
    };
    return kinds[json_typeof(value)];
}

static bool refuse(const reader *r, const char *key, const json_t *found, const char *expected)
{
    if (!found)
        return wf_fail(r->err, "it has no \"%s\", which must be %s", key, expected);
    return wf_fail(r->err, "its \"%s\" is %s, but must be %s", key, kind_of(found), expected);
}

static bool read_string(const reader *r, const json_t *object, const char *key, const char **string)
{
    const json_t *value = json_object_get(object, key);
    *string = json_string_value(value);
    return *string || refuse(r, key, value, "a string");
}

/* Visits the objects of the list at the next level. After a failure the reader stays there. */
static bool read_each(reader *r, const json_t *object, bool (*visit)(reader *, const json_t *))
{
    const int level = r->depth;
    const json_t *list = json_object_get(object, levels[level]);
    if (!json_is_array(list))
        return refuse(r, levels[level], list, "a list");
    r->depth++;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        r->indices[level] = i;
        if (!json_is_object(item))
            return wf_fail(r->err, "it is %s, but must be an object", kind_of(item));
        if (!visit(r, item))
            return false;
    }
    r->depth--;
    return true;
}

/* Answers */

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

static int64_t count_characters(const char *text, const char *end)
{
    int64_t count = 0;
    for (; text < end; text++)
        count += !continues_character(*text);
    return count;
}

/* Stops at the end of the text. */
static const char *skip_characters(const char *text, int64_t count)
{
    for (; *text && count > 0; count -= !continues_character(*text))
        text++;
    return text;
}

/* The occurrence of a text that begins nearest to a character; or NULL. */
static const char *find_nearest(const char *passage, const char *text, int64_t start)
{
    const char *nearest = NULL;
    int64_t distance = INT64_MAX;
    int64_t place = 0;
    for (const char *at = passage, *found; (found = strstr(at, text)); at = found + 1) {
        place += count_characters(at, found);
        if (llabs(place - start) < distance) {
            distance = llabs(place - start);
            nearest = found;
        }
        place++;
    }
    return nearest;
}

static void set_place(reader *r, const char *at, const char *text)
{
    const int64_t begin = at - r->next.passage;
    r->next.place = (wf_extent){begin, begin + (int64_t)strlen(text)};
}

/* `start` is NULL if the file gives none. */
static void search_for_place(reader *r, const char *text, const int64_t *start)
{
    const char *at = find_nearest(r->next.passage, text, start ? *start : 0);
    const wf_phrase place = place_in_file(r);
    if (!at) {
        if (!*r->flaw.text)
            r->flaw = wf_format("%s: %s", place.text, wf_quoted(text).text);
        return;
    }
    set_place(r, at, text);
    if (start)
        r->flaw = wf_format("%s: \"answer_start\" is %" PRId64 ", but the text begins at character "
                            "%" PRId64,
                            place.text, *start, count_characters(r->next.passage, at));
    else
        r->flaw = wf_format("%s: it has no \"answer_start\"", place.text);
}

static bool read_answer(reader *r, const json_t *answer)
{
    const char *text;
    if (!read_string(r, answer, "text", &text))
        return false;
    if (!*text)
        return wf_fail(r->err, "its \"text\" is empty; give a question that has no answer "
                               "\"answers\": []");
    const json_t *start = json_object_get(answer, "answer_start");
    if (json_is_null(start))
        start = NULL;
    const double number = json_number_value(start); /* pandas writes 7.0 */
    if (start && (!json_is_number(start) || number != floor(number)))
        return refuse(r, "answer_start", start, "a whole number");
    const int64_t characters = (int64_t)fmin(fmax(number, -1e18), 1e18);
    const char *at = skip_characters(r->next.passage, characters);
    if (!r->placed && start && characters >= 0 && wf_starts_with(at, text)) {
        set_place(r, at, text);
        r->placed = true;
    } else if (r->next.place.end == 0) {
        search_for_place(r, text, start ? &characters : NULL);
    }
    return true;
}

static void count_flaw(const reader *r)
{
    if (r->placed || r->next.answer_count == 0)
        return;
    wf_flawed_questions *flawed =
        r->next.place.end > 0 ? &r->questions->mended : &r->questions->lost;
    if (flawed->count == 0)
        flawed->first = r->flaw;
    flawed->count++;
}

static bool read_answers(reader *r, const json_t *question)
{
    const bool impossible = json_is_true(json_object_get(question, "is_impossible"));
    const json_t *list = impossible ? NULL : json_object_get(question, "answers");
    r->next.answers = NULL;
    r->next.answer_count = (int64_t)json_array_size(list);
    r->next.place = (wf_extent){0};
    r->placed = false;
    r->flaw.text[0] = '\0';
    if (!list && !impossible)
        return true;
    if (list && !read_each(r, question, read_answer))
        return false;
    count_flaw(r);
    r->questions->unanswerable += r->next.answer_count == 0;
    const char **texts =
        wf_arena_alloc(&r->questions->arena, r->next.answer_count + 1, sizeof *texts, r->err);
    for (size_t i = 0; texts && i < json_array_size(list); i++)
        texts[i] = json_string_value(json_object_get(json_array_get(list, i), "text"));
    r->next.answers = texts;
    return texts != NULL;
}

/* The levels above */

/* Annotation tools often write a number. */
static bool read_id(reader *r, const json_t *question)
{
    const json_t *id = json_object_get(question, "id");
    if (json_is_integer(id)) {
        const wf_phrase digits = wf_format("%" PRId64, (int64_t)json_integer_value(id));
        r->next.id = wf_arena_copy(&r->questions->arena, digits.text,
                                   (int64_t)strlen(digits.text) + 1, 1, r->err);
        if (!r->next.id)
            return false;
    } else if (!read_string(r, question, "id", &r->next.id))
        return false;
    if (json_object_get(r->ids, r->next.id))
        return wf_fail(r->err, "an earlier question has the id %s too; give each its own",
                       wf_quoted(r->next.id).text);
    return json_object_set_new(r->ids, r->next.id, json_null()) == 0 ||
           wf_fail(r->err, "out of memory");
}

static bool read_question(reader *r, const json_t *question)
{
    return read_id(r, question) && read_string(r, question, "question", &r->next.question) &&
           read_answers(r, question) && wf_list_add(&r->questions->list, r->next, r->err);
}

static bool read_paragraph(reader *r, const json_t *paragraph)
{
    return read_string(r, paragraph, "context", &r->next.passage) &&
           read_each(r, paragraph, read_question);
}

static bool read_article(reader *r, const json_t *article)
{
    const char *title = json_string_value(json_object_get(article, "title"));
    r->next.title = title ? title : "";
    return read_each(r, article, read_paragraph);
}

static bool read_document(wf_questions *questions, wf_error *err)
{
    if (!json_object_get(questions->document, "data"))
        return wf_fail(err, "it has no \"data\"; expected {\"data\": [{\"paragraphs\": "
                            "[{\"context\": ..., \"qas\": [{\"id\": ..., \"question\": ..., "
                            "\"answers\": [{\"text\": ..., \"answer_start\": ...}]}]}]}]}");
    reader r = {.questions = questions, .ids = json_object(), .err = err};
    const bool ok = read_each(&r, questions->document, read_article);
    json_decref(r.ids);
    if (ok)
        return questions->list.count > 0 || wf_fail(err, "it has no questions");
    if (r.depth > 0)
        wf_error_prefix(err, "%s", place_in_file(&r).text);
    return false;
}

static bool parse(wf_passage rest, json_t **document, wf_error *err)
{
    wf_text text = {0};
    bool ok = rest.size > 0 || wf_fail(err, "it is empty");
    while (ok && rest.size > 0)
        ok = wf_passage_take(&rest, &text, err);
    json_error_t fault;
    if (ok) {
        *document =
            json_loadb(wf_text_string(&text), (size_t)text.length, JSON_REJECT_DUPLICATES, &fault);
        ok =
            *document || wf_fail(err, "line %d, column %d: %s; it must be one JSON object in UTF-8",
                                 fault.line, fault.column, fault.text);
    }
    wf_text_clear(&text);
    return ok;
}

bool wf_squad_parse(const char *label, wf_passage bytes, wf_questions *questions, wf_error *err)
{
    if (parse(bytes, &questions->document, err) && read_document(questions, err))
        return true;
    wf_error_prefix(err, "reading '%s'", label);
    return false;
}

bool wf_squad_read(const char *path, wf_questions *questions, wf_error *err)
{
    wf_spool spool = {0};
    const bool ok = wf_file_load(path, &spool, NULL, err) &&
                    wf_squad_parse(path, wf_spool_whole(&spool), questions, err);
    wf_spool_clear(&spool);
    return ok;
}

void wf_questions_clear(wf_questions *questions)
{
    free(questions->list.items);
    json_decref(questions->document);
    wf_arena_clear(&questions->arena);
    *questions = (wf_questions){0};
}
