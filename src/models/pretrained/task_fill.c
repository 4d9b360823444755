/* Guessing the tokens behind masks. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/decode/sample.h"
#include "src/models/pretrained/task_parts.h"

typedef struct {
    wf_task_work work;
    int32_t mask;
    int64_t top;
    wf_filling *fillings;
    /* The masks of all texts, in the order of the inputs' picks. */
    WF_LIST(wf_extent) places;
    wf_guess *guesses; /* [places][top] */
    wf_ranked *best;   /* [top], scratch */
} filler;

/* A row of some of a text's tokens, which picks those of its masks that begin in `wanted`. */
static bool add_row(filler *f, wf_token_span part, wf_extent wanted, wf_error *err)
{
    wf_inputs *inputs = &f->work.inputs;
    const int64_t first = inputs->tokens.count;
    if (!wf_vocab_frame(f->work.vocab, &part, NULL, 0, &inputs->tokens, err))
        return false;
    for (int64_t i = first; i < inputs->tokens.count; i++) {
        const wf_token *token = &inputs->tokens.items[i];
        const wf_extent place = {token->begin, token->end};
        if (token->id != f->mask || place.begin < wanted.begin || place.begin >= wanted.end)
            continue;
        if (!wf_list_add(&inputs->picks, (int32_t)(i - first), err) ||
            !wf_list_add(&f->places, place, err))
            return false;
    }
    return wf_inputs_end_row(inputs, err);
}

/* Each mask gets a row, with itself as near the middle as can be. */
static bool add_surroundings(filler *f, wf_token_span all, int64_t room, wf_error *err)
{
    for (int64_t i = 0; i < all.count; i++) {
        const wf_token *token = &all.items[i];
        const int64_t first = wf_min_i64(wf_max_i64(i - room / 2, 0), all.count - room);
        const wf_token_span part = {all.items + first, room};
        if (token->id == f->mask && !add_row(f, part, (wf_extent){token->begin, token->end}, err))
            return false;
    }
    return true;
}

static bool add_text(filler *f, int64_t index, int64_t room, wf_error *err)
{
    const char *text = f->work.task->first[index];
    const wf_extent whole = {0, (int64_t)strlen(text)};
    const int64_t before = f->places.count;
    wf_filling *filling = &f->fillings[index];
    wf_token_list tokens = {0};
    bool ok = wf_vocab_tokenize(f->work.vocab, text, whole.end, &tokens, err);
    const wf_token_span all = {tokens.items, tokens.count};
    filling->cut = all.count > room;
    if (filling->cut)
        wf_task_mark_cut(&f->work, index);
    ok = ok && (filling->cut ? add_surroundings(f, all, room, err) : add_row(f, all, whole, err));
    free(tokens.items);
    filling->masks = f->places.count - before;
    if (ok && filling->masks == 0)
        return wf_fail(err, "%s has no mask; write %s for each token to guess",
                       wf_task_item(&f->work, "text", index).text,
                       wf_vocab_token(f->work.vocab, f->mask));
    return ok;
}

static bool add_texts(filler *f, wf_error *err)
{
    const wf_task_work *work = &f->work;
    const int64_t room = work->length - wf_vocab_frame_size(work->vocab, false);
    f->mask = wf_vocab_special(work->vocab, WF_SPECIAL_MASK);
    if (f->mask == WF_NO_TOKEN)
        return wf_fail(err, "the model's vocabulary has no mask token");
    if (room < 1)
        return wf_fail(err, "a length of %" PRId64 " holds only the special tokens; raise it",
                       work->length);
    for (int64_t i = 0; i < work->task->count; i++)
        if (!add_text(f, i, room, err))
            return false;
    wf_task_warn_of_cuts(work, "text", work->length, "each mask sees only the tokens around it");
    return true;
}

static bool read_guesses(void *context, int64_t row, const float *logits, wf_error *err)
{
    (void)err;
    const filler *f = context;
    const wf_input_row *r = &f->work.inputs.rows.items[row];
    const int64_t size = f->work.sizes->vocab;
    for (int64_t pick = 0; pick < r->pick_count; pick++, logits += size) {
        int64_t kept = 0;
        for (int64_t id = 0; id < size; id++)
            wf_rank(f->best, &kept, f->top, (wf_ranked){logits[id], id});
        const double total = wf_task_log_total(logits, size);
        wf_guess *guesses = f->guesses + (r->first_pick + pick) * f->top;
        for (int64_t i = 0; i < kept; i++) {
            const int32_t id = (int32_t)f->best[i].id;
            guesses[i] =
                (wf_guess){id, wf_vocab_token(f->work.vocab, id), exp(f->best[i].value - total)};
        }
    }
    return true;
}

static bool guess(filler *f, wf_error *err)
{
    const wf_task *task = f->work.task;
    f->guesses = wf_arena_alloc(task->results, f->places.count * f->top, sizeof *f->guesses, err);
    f->best = wf_arena_alloc(task->results, f->top, sizeof *f->best, err);
    const wf_row_reader reader = {f->work.head, read_guesses, f};
    return f->guesses && f->best &&
           wf_inputs_run(&f->work.inputs, task->model, &reader, task->watcher, err);
}

/* Adds the text before a mask, and then the token. One that continues a word is joined to it. */
static void add_guess(const wf_vocab *vocab, const char *before, int64_t length, int32_t id,
                      wf_text *text)
{
    const wf_span piece = wf_vocab_piece(vocab, id, true);
    const bool continues = piece.count == wf_vocab_piece(vocab, id, false).count;
    while (continues && length > 0 && before[length - 1] == ' ')
        length--;
    wf_text_add_bytes(text, before, length);
    wf_text_add_bytes(text, piece.bytes, (int64_t)piece.count);
}

/* `first` is the number of its first mask. */
static bool write_text(const filler *f, int64_t index, int64_t first, wf_error *err)
{
    wf_filling *filling = &f->fillings[index];
    filling->guesses = f->guesses + first * f->top;
    filling->top = f->top;
    const char *given = f->work.task->first[index];
    wf_text text = {0};
    int64_t copied = 0;
    for (int64_t i = 0; i < filling->masks; i++) {
        wf_extent place = f->places.items[first + i];
        place.begin += (int64_t)strspn(given + place.begin, " \t\r\n"); /* which a mask may take */
        add_guess(f->work.vocab, given + copied, place.begin - copied,
                  filling->guesses[i * f->top].id, &text);
        copied = place.end;
    }
    wf_text_add(&text, "%s", given + copied);
    const int64_t size = text.length + 1;
    char *string = wf_text_take(&text, err);
    filling->text = string ? wf_arena_copy(f->work.task->results, string, size, 1, err) : NULL;
    free(string);
    return filling->text != NULL;
}

wf_filling *wf_task_fill(const wf_task *task, int64_t top, wf_error *err)
{
    filler f = {
        .top = wf_min_i64(top, wf_pretrained_folder(task->model)->sizes.vocab),
        .fillings = wf_arena_alloc(task->results, task->count, sizeof *f.fillings, err),
    };
    bool ok = f.fillings && wf_task_begin(&f.work, task, WF_HEAD_MASKED_LM, err) &&
              add_texts(&f, err) && guess(&f, err);
    for (int64_t i = 0, first = 0; ok && i < task->count; first += f.fillings[i++].masks)
        ok = write_text(&f, i, first, err);
    wf_inputs_clear(&f.work.inputs);
    free(f.places.items);
    return ok ? f.fillings : NULL;
}
