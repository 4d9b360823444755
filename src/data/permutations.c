#include "src/data/permutations.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/data/texts.h"
#include "src/data/tokenizer.h"

enum { SEPARATORS = 3, LONGEST_SPAN = 5 };

typedef struct {
    wf_texts texts; /* first, so that the functions of texts.h serve */
    wf_permutation_spec spec;
    int32_t sep;
    int32_t cls;
    bool begins_word[]; /* by id */
} permuted;

static int64_t first_targets(const wf_permutation_spec *spec)
{
    return wf_divide_up(spec->targets, 2);
}

bool wf_permutation_check(const wf_permutation_spec *spec, wf_error *err)
{
    const int64_t second = spec->length - spec->reused;
    if (spec->length > WF_LONGEST_PERMUTATION)
        return wf_fail(err, "length is %" PRId64 ", but may be at most %d; mem_len reaches further",
                       spec->length, WF_LONGEST_PERMUTATION);
    if (spec->reused < 1 || second < SEPARATORS + 2)
        return wf_fail(err,
                       "reuse_len is %" PRId64 ", but must be at least 1, and leave %d tokens of "
                       "the length of %" PRId64 " for A <sep> B <sep> <cls>",
                       spec->reused, SEPARATORS + 2, spec->length);
    if (spec->reused % spec->block != 0 || second % spec->block != 0)
        return wf_fail(err,
                       "perm_size is %" PRId64 ", but must divide both reuse_len (%" PRId64
                       ") and the rest of the length (%" PRId64 "); 0 takes the largest that does",
                       spec->block, spec->reused, second);
    const int64_t most = wf_min_i64(2 * spec->reused, 2 * (second - SEPARATORS) + 1);
    return spec->targets <= most ||
           wf_fail(err,
                   "num_predict is %" PRId64 ", but each part takes half of them, so there is room "
                   "for %" PRId64 "; about a sixth of the length is usual",
                   spec->targets, most);
}

/* Reading */

/* The text of a split, as a ring. */
typedef struct {
    const wf_tokens *tokens;
    int64_t origin;
    bool reversed;
} walk;

/* From `offset` tokens past the origin, in the direction of the walk. */
static void read_along(const walk *w, int64_t offset, int64_t count, int32_t *ids)
{
    const int64_t size = wf_tokens_count(w->tokens);
    const int64_t lowest = w->reversed ? w->origin - offset - count : w->origin + offset;
    const int64_t first = (lowest % size + size) % size;
    const int64_t before_end = wf_min_i64(count, size - first);
    wf_tokens_read(w->tokens, first, before_end, ids);
    wf_tokens_read(w->tokens, 0, count - before_end, ids + before_end);
    for (int64_t i = 0; w->reversed && i < count / 2; i++) {
        const int32_t id = ids[i];
        ids[i] = ids[count - 1 - i];
        ids[count - 1 - i] = id;
    }
}

static int64_t share_of(const wf_permutation_spec *spec, wf_example example)
{
    return example.index / spec->rows % spec->batches;
}

/* A row that reaches the end of its stretch goes on into the next, so its memory stays true. */
static walk training_walk(const permuted *p, wf_example example)
{
    const wf_permutation_spec *spec = &p->spec;
    const wf_tokens *tokens = &p->texts.tokens[WF_SPLIT_TRAIN];
    const int64_t size = wf_tokens_count(tokens);
    const int64_t forward = spec->both_ways ? wf_divide_up(spec->rows, 2) : spec->rows;
    const int64_t row = example.index % spec->rows;
    const bool reversed = row >= forward;
    const int64_t stretch = share_of(spec, example) * forward + row % forward;
    const int64_t edge = (stretch + reversed) * size / (forward * spec->batches);
    const int64_t walked = example.index / (spec->rows * spec->batches) * spec->reused;
    wf_random random =
        wf_random_start((wf_key){example.seed}, wf_random_site("permutation/shift"), 0);
    return (walk){tokens, wf_random_below(&random, size) + edge + (reversed ? -walked : walked),
                  reversed};
}

static int64_t count(const wf_dataset *data, const wf_form *form, wf_split split)
{
    (void)form;
    const permuted *p = data->state;
    const int64_t size = wf_tokens_count(&p->texts.tokens[split]);
    if (split != WF_SPLIT_TRAIN)
        return size / p->spec.length;
    return size / p->spec.reused * (p->spec.both_ways ? 2 : 1);
}

/* One example */

typedef struct {
    const permuted *p;
    walk walk;
    wf_random random;
    int32_t tokens[WF_LONGEST_PERMUTATION];
    int64_t first_sep;
    uint8_t roles[WF_LONGEST_PERMUTATION];
    int32_t order[WF_LONGEST_PERMUTATION];
} sequence;

/* Whether a word ends just before a position, as the row reads. */
static bool at_edge(const sequence *s, int64_t at)
{
    return at == 0 || s->roles[at - 1] == WF_ROLE_SEPARATOR || s->roles[at] == WF_ROLE_SEPARATOR ||
           s->p->begins_word[s->tokens[at - s->walk.reversed]];
}

/* The first such position from `at` on, or `end`. */
static int64_t next_edge(const sequence *s, int64_t at, int64_t end)
{
    while (at < end && !at_edge(s, at))
        at++;
    return wf_min_i64(at, end);
}

/* A text from elsewhere is none of what the row can see already, or it would give targets away. */
static void read_texts(sequence *s)
{
    const wf_permutation_spec *spec = &s->p->spec;
    const int64_t words = spec->length - SEPARATORS;
    read_along(&s->walk, 0, words, s->tokens);
    memset(s->roles, WF_ROLE_ORDINARY, (size_t)spec->length);
    const int64_t drawn = spec->reused + 1 + wf_random_below(&s->random, words - spec->reused - 1);
    const int64_t cut = next_edge(s, drawn, words - 1);
    const int64_t others = wf_tokens_count(s->walk.tokens) - spec->memory - 2 * spec->length + 1;
    const bool follows = wf_random_below(&s->random, 2) == 0;
    const int64_t second = follows ? cut : spec->length + wf_random_below(&s->random, others);
    read_along(&s->walk, second, words - cut, s->tokens + cut + 1);
    s->first_sep = cut;
    s->tokens[cut] = s->p->sep;
    s->tokens[spec->length - 2] = s->p->sep;
    s->tokens[spec->length - 1] = s->p->cls;
    for (int64_t i = 0; i < spec->length; i++)
        if (s->tokens[i] == s->p->sep || s->tokens[i] == s->p->cls)
            s->roles[i] = WF_ROLE_SEPARATOR;
}

/* From 1 to LONGEST_SPAN, n with a chance in proportion to 1 / n. */
static int64_t draw_span(wf_random *random)
{
    double total = 0;
    for (int n = 1; n <= LONGEST_SPAN; n++)
        total += 1.0 / n;
    double left = wf_random_uniform(random) * total;
    int n = 1;
    for (; n < LONGEST_SPAN && left > 1.0 / n; n++)
        left -= 1.0 / n;
    return n;
}

/* Marks spans of whole words in [at, end). Returns how many tokens are still wanted. */
static int64_t mark_words(sequence *s, int64_t at, int64_t end, int64_t wanted)
{
    while (at < end && wanted > 0) {
        const int64_t words = wf_min_i64(draw_span(&s->random), wanted);
        const int64_t context = (int64_t)floor((double)words * s->p->spec.context + 1e-9);
        const int64_t skipped = context > 0 ? wf_random_below(&s->random, context) : 0;
        at = next_edge(s, at + skipped, end);
        for (int64_t word = 0; word < words && at < end; word++) {
            const int64_t size = next_edge(s, at + 1, end) - at;
            if (size <= wanted && s->roles[at] == WF_ROLE_ORDINARY) {
                memset(s->roles + at, WF_ROLE_TARGET, (size_t)size);
                wanted -= size;
            }
            at += size;
        }
        at += context - skipped;
    }
    return wanted;
}

/* Any set of the ordinary tokens is as likely as any other. */
static void mark_tokens(sequence *s, int64_t begin, int64_t end, int64_t wanted)
{
    int64_t left = 0;
    for (int64_t i = begin; i < end; i++)
        left += s->roles[i] == WF_ROLE_ORDINARY;
    for (int64_t i = begin; i < end && wanted > 0; i++) {
        if (s->roles[i] != WF_ROLE_ORDINARY)
            continue;
        if (wf_random_below(&s->random, left) < wanted) {
            s->roles[i] = WF_ROLE_TARGET;
            wanted--;
        }
        left--;
    }
}

void wf_permutation_order(const uint8_t *roles, int64_t count, const int32_t *shuffle,
                          int64_t block, int32_t *order)
{
    for (int64_t i = 0; i < count; i++)
        order[i] =
            roles[i] == WF_ROLE_ORDINARY ? 0 : (int32_t)(1 + i - i % block + shuffle[i % block]);
}

/* All of a part comes later in the order than what is before it. */
static void arrange_part(sequence *s, int64_t begin, int64_t end, int64_t targets)
{
    const int64_t block = s->p->spec.block;
    mark_tokens(s, begin, end, mark_words(s, begin, end, targets));
    int32_t shuffle[WF_LONGEST_PERMUTATION / 2] = {0};
    for (int32_t i = 0; i < block; i++) {
        const int64_t other = wf_random_below(&s->random, i + 1);
        shuffle[i] = shuffle[other];
        shuffle[other] = i;
    }
    wf_permutation_order(s->roles + begin, end - begin, shuffle, block, s->order + begin);
    for (int64_t i = begin; begin > 0 && i < end; i++)
        s->order[i] += (int32_t)begin + 1;
}

/* Fields */

static void write_picks(const sequence *s, bool positions, int32_t *to)
{
    const wf_permutation_spec *spec = &s->p->spec;
    memset(to, 0, (size_t)spec->targets * sizeof *to);
    for (int32_t i = 0; i < spec->length; i++)
        if (s->roles[i] == WF_ROLE_TARGET)
            *to++ = positions ? i : 1;
}

static void write_field(const sequence *s, wf_example example, const char *name, int32_t *to)
{
    const wf_permutation_spec *spec = &s->p->spec;
    if (wf_same(name, "tokens") || wf_same(name, "order")) {
        memcpy(to, wf_same(name, "order") ? s->order : s->tokens,
               (size_t)spec->length * sizeof *to);
    } else if (wf_same(name, "segments")) {
        for (int64_t i = 0; i < spec->length; i++)
            to[i] = (i > s->first_sep) + (i == spec->length - 1);
    } else if (wf_same(name, "picks") || wf_same(name, "counted")) {
        write_picks(s, wf_same(name, "picks"), to);
    } else if (wf_same(name, "earlier")) {
        read_along(&s->walk, -spec->memory, spec->memory, to);
    } else {
        *to = wf_same(name, "share") ? (int32_t)share_of(spec, example) : s->walk.reversed;
    }
}

static void fill(const wf_dataset *data, const wf_form *form, wf_example example,
                 void *const *fields)
{
    const permuted *p = data->state;
    const wf_permutation_spec *spec = &p->spec;
    sequence s;
    s.p = p;
    int64_t number = example.index;
    if (example.split == WF_SPLIT_TRAIN) {
        s.walk = training_walk(p, example);
    } else {
        example.seed = 0;
        number = wf_example_item(example, count(data, form, example.split));
        s.walk = (walk){&p->texts.tokens[example.split], number * spec->length};
    }
    s.random = wf_random_start((wf_key){example.seed, example.split},
                               wf_random_site("permutation/example"), (uint64_t)number);
    read_texts(&s);
    arrange_part(&s, 0, spec->reused, first_targets(spec));
    arrange_part(&s, spec->reused, spec->length, spec->targets - first_targets(spec));
    for (int i = 0; i < form->count; i++)
        write_field(&s, example, form->fields[i].name, fields[i]);
}

/* The kind */

/* -1 for a name that is no field. */
static int64_t field_size(const wf_permutation_spec *spec, const char *name)
{
    if (wf_same(name, "tokens") || wf_same(name, "segments") || wf_same(name, "order"))
        return spec->length;
    if (wf_same(name, "picks") || wf_same(name, "counted"))
        return spec->targets;
    if (wf_same(name, "reversed") || wf_same(name, "share"))
        return 1;
    return wf_same(name, "earlier") ? spec->memory : -1;
}

static bool check(const wf_dataset *data, const wf_form *form, wf_error *err)
{
    const permuted *p = data->state;
    for (const wf_field *field = form->fields; field < form->fields + form->count; field++)
        if (field->dtype != WF_INT32 ||
            wf_shape_count(&field->shape) != field_size(&p->spec, field->name))
            return wf_fail(err, "XLNet's examples have no input '%s' %s", field->name,
                           wf_shape_text(&field->shape).text);
    const int64_t needed = p->spec.memory + 2 * p->spec.length;
    for (wf_split split = WF_SPLIT_TRAIN; split <= WF_SPLIT_EVAL; split++) {
        const int64_t size = wf_tokens_count(&p->texts.tokens[split]);
        if (size < needed)
            return wf_fail(err,
                           "the data '%s' has %s tokens %s, but needs %s, which is mem_len and "
                           "twice the length; give more text, or lower those settings",
                           data->source, wf_format_count(size).text,
                           split == WF_SPLIT_TRAIN ? "to train on" : "held out",
                           wf_format_count(needed).text);
    }
    return true;
}

static const wf_data_kind permuted_text = {
    .name = "permuted_text",
    .content = "text",
    .open = wf_texts_open,
    .clear = wf_texts_clear,
    .describe = wf_texts_describe,
    .is_intact = wf_texts_are_intact,
    .check = check,
    .count = count,
    .fill = fill,
};

static bool begins_word(const wf_vocab *vocab, int32_t id)
{
    const wf_span piece = wf_vocab_piece(vocab, id, false);
    const unsigned char first = piece.count > 0 ? *(const unsigned char *)piece.bytes : ' ';
    return wf_vocab_is_special(vocab, id) || isspace(first) || (piece.count == 1 && ispunct(first));
}

bool wf_dataset_permute(wf_dataset *data, const wf_vocab *vocab, const wf_permutation_spec *spec,
                        wf_error *err)
{
    if (!wf_vocab_is_pretrained(vocab) || wf_vocab_special(vocab, WF_SPECIAL_SEP) == WF_NO_TOKEN ||
        wf_vocab_special(vocab, WF_SPECIAL_CLS) == WF_NO_TOKEN)
        return wf_fail(err, "the vocabulary lacks <sep> or <cls>, which XLNet's examples end in; "
                            "name another, or leave the setting vocabulary out to learn one");
    const int64_t size = wf_vocab_size(vocab);
    permuted *p = wf_permutation_check(spec, err)
                      ? wf_alloc_array(1, sizeof *p + (size_t)size * sizeof(bool), err)
                      : NULL;
    if (!p)
        return false;
    p->texts = *(wf_texts *)data->state;
    p->spec = *spec;
    p->sep = wf_vocab_special(vocab, WF_SPECIAL_SEP);
    p->cls = wf_vocab_special(vocab, WF_SPECIAL_CLS);
    for (int32_t id = 0; id < size; id++)
        p->begins_word[id] = begins_word(vocab, id);
    free(data->state);
    data->state = p;
    data->kind = &permuted_text;
    return true;
}
