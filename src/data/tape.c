/* The tensor has a wf_tape_size, the notes, and then the runs. A run is a byte, which is one less
 * than its length, and then its cell. */
#include "src/data/tape.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { LONGEST_RUN = 256, PARTS = 11 };

static int64_t start_of(const wf_tape_note *notes, int64_t record)
{
    return record > 0 ? notes[record - 1].end : 0;
}

/* Reading */

static bool is_sound_frame(const wf_tape *tape, int64_t record, int64_t run_bytes)
{
    const int64_t start = start_of(tape->notes, record);
    const int64_t end = tape->notes[record].end;
    const int64_t pitch = 1 + tape->size.cell_bytes;
    if (end <= start || end > run_bytes || (end - start) % pitch != 0)
        return false;
    int64_t cells = 0;
    for (int64_t at = start; at < end; at += pitch)
        cells += tape->runs[at] + 1;
    return cells == tape->size.frame_bytes / tape->size.cell_bytes;
}

static bool is_sound_note(const wf_tape *tape, int64_t record)
{
    const wf_tape_note *note = &tape->notes[record];
    return note->action >= 0 && isfinite(note->reward) && isfinite(note->raw_reward) &&
           (record > 0 || note->flags & WF_TAPE_OPENS);
}

bool wf_tape_view(const wf_tensor *t, int64_t frame_bytes, wf_tape *tape, wf_error *err)
{
    const int64_t note_bytes = sizeof(wf_tape_note);
    const int64_t rest = wf_tensor_bytes(t) - (int64_t)sizeof(wf_tape_size);
    const wf_tape_size *size = wf_tensor_data(t);
    if (rest < 0 || size->count < 1 || size->count > rest / note_bytes ||
        size->frame_bytes != frame_bytes || size->cell_bytes < 1 ||
        size->cell_bytes > frame_bytes || frame_bytes % size->cell_bytes != 0)
        return wf_fail(err, "its size does not fit the game");
    const wf_tape_note *notes = (const void *)(size + 1);
    *tape = (wf_tape){*size, notes, (const uint8_t *)(notes + size->count)};
    for (int64_t i = 0; i < size->count; i++)
        if (!is_sound_note(tape, i) || !is_sound_frame(tape, i, rest - size->count * note_bytes))
            return wf_fail(err, "record %" PRId64 " makes no sense", i + 1);
    return true;
}

void wf_tape_frame(const wf_tape *tape, int64_t record, void *frame)
{
    const int64_t cell = tape->size.cell_bytes;
    uint8_t *out = frame;
    for (int64_t at = start_of(tape->notes, record); at < tape->notes[record].end; at += 1 + cell) {
        const int64_t length = (tape->runs[at] + 1) * cell;
        memcpy(out, tape->runs + at + 1, (size_t)cell);
        for (int64_t filled = cell; filled < length; filled *= 2)
            memcpy(out + filled, out, (size_t)wf_min_i64(filled, length - filled));
        out += length;
    }
}

int64_t wf_tape_training_count(const wf_tape *tape)
{
    return tape->size.count - tape->size.count / PARTS;
}

/* Writing */

static bool reserve(wf_tape_draft *draft, int64_t notes, int64_t bytes, wf_error *err)
{
    return wf_reserve(&draft->notes.items, &draft->notes.capacity, draft->notes.count + notes,
                      sizeof *draft->notes.items, err) &&
           wf_reserve(&draft->runs.items, &draft->runs.capacity, draft->runs.count + bytes, 1, err);
}

/* In cells, of which there are `left` from here on. */
static int64_t run_length(const uint8_t *bytes, int64_t cell, int64_t left)
{
    const int64_t most = wf_min_i64(left, LONGEST_RUN) * cell;
    int64_t same = cell;
    while (same < most && bytes[same] == bytes[same - cell])
        same++;
    return same / cell;
}

bool wf_tape_add(wf_tape_draft *draft, wf_tape_note note, const void *frame, wf_error *err)
{
    const int64_t cell = draft->cell_bytes;
    const int64_t cells = draft->frame_bytes / cell;
    if (!reserve(draft, 1, draft->frame_bytes + cells, err))
        return false;
    for (int64_t done = 0; done < cells;) {
        const uint8_t *first = (const uint8_t *)frame + done * cell;
        const int64_t length = run_length(first, cell, cells - done);
        uint8_t *run = draft->runs.items + draft->runs.count;
        run[0] = (uint8_t)(length - 1);
        memcpy(run + 1, first, (size_t)cell);
        draft->runs.count += 1 + cell;
        done += length;
    }
    note.end = draft->runs.count;
    draft->notes.items[draft->notes.count++] = note;
    return true;
}

bool wf_tape_copy(wf_tape_draft *draft, const wf_tape_draft *from, int64_t first, int64_t count,
                  wf_error *err)
{
    const int64_t start = start_of(from->notes.items, first);
    const int64_t bytes = start_of(from->notes.items, first + count) - start;
    if (!reserve(draft, count, bytes, err))
        return false;
    for (int64_t i = first; i < first + count; i++) {
        wf_tape_note note = from->notes.items[i];
        note.end += draft->runs.count - start;
        draft->notes.items[draft->notes.count++] = note;
    }
    memcpy(draft->runs.items + draft->runs.count, from->runs.items + start, (size_t)bytes);
    draft->runs.count += bytes;
    return true;
}

void wf_tape_cut(wf_tape_draft *draft, int64_t count)
{
    draft->runs.count = start_of(draft->notes.items, count);
    draft->notes.count = count;
}

wf_tensor *wf_tape_finish(const wf_tape_draft *draft, wf_error *err)
{
    const wf_tape_size size = {draft->notes.count, draft->frame_bytes, draft->cell_bytes};
    const size_t note_bytes = (size_t)size.count * sizeof(wf_tape_note);
    const int64_t bytes = (int64_t)(sizeof size + note_bytes) + draft->runs.count;
    wf_tensor *t = wf_tensor_new(WF_UINT8, WF_SHAPE({"byte", bytes}), NULL, err);
    if (!t)
        return NULL;
    uint8_t *out = wf_tensor_edit(t);
    memcpy(out, &size, sizeof size);
    memcpy(out + sizeof size, draft->notes.items, note_bytes);
    memcpy(out + sizeof size + note_bytes, draft->runs.items, (size_t)draft->runs.count);
    return t;
}

void wf_tape_draft_clear(wf_tape_draft *draft)
{
    free(draft->notes.items);
    free(draft->runs.items);
    *draft = (wf_tape_draft){draft->frame_bytes, draft->cell_bytes};
}

/* Among other tensors */

wf_phrase wf_tape_name(const char *prefix, int64_t epoch)
{
    return wf_format("%s" WF_PACKED_ROLLOUTS "%" PRId64, prefix, epoch);
}

wf_phrase wf_tape_game_name(const char *prefix)
{
    return wf_format("%s" WF_PACKED_ROLLOUTS "game", prefix);
}

json_t *wf_tape_game(const wf_bundle *tensors, const char *prefix, wf_error *err)
{
    const wf_tensor *text = wf_bundle_get(tensors, wf_tape_game_name(prefix).text);
    json_t *game =
        text ? json_loadb(wf_tensor_data(text), (size_t)wf_tensor_bytes(text), 0, NULL) : NULL;
    if (!game)
        wf_error_set(err, WF_FAILED, "they do not say what was played");
    return game;
}
