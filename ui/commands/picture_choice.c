#include "ui/commands/picture_choice.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "src/media/writer.h"
#include "ui/plot/figure.h"

enum { LEAST_SIDE = 128 };

static const struct {
    const char *name;
    const char *tag;
    const char *text;
} extremes[] = {
    {"best", "PSNR_MAX_DECODE", "each sample's best decode by PSNR"},
    {"worst", "PSNR_MIN_DECODE", "each sample's worst decode by PSNR"},
    {"best_ssim", "SSIM_MAX_DECODE", "each sample's best decode by SSIM"},
    {"worst_ssim", "SSIM_MIN_DECODE", "each sample's worst decode by SSIM"},
};

wf_picture_choice wf_argument_picture_choice(const wf_arguments *arguments)
{
    return (wf_picture_choice){
        wf_argument_text(arguments, "--step"),   wf_argument_text(arguments, "--sample"),
        wf_argument_text(arguments, "--decode"), wf_argument_text(arguments, "--only"),
        wf_argument_text(arguments, "--size"),   wf_argument_text(arguments, "--fps"),
    };
}

/* Moves past some digits, and gives their value, or -1 if there are none. */
static int64_t take_number(const char **text)
{
    if (!isdigit((unsigned char)**text))
        return -1;
    char *end = NULL;
    const int64_t value = strtoll(*text, &end, 10);
    *text = end;
    return value;
}

static bool take_character(const char **text, char wanted)
{
    const bool found = **text == wanted;
    *text += found;
    return found;
}

static int64_t whole_number(const char *text)
{
    const int64_t value = take_number(&text);
    return *text ? -1 : value;
}

/* Samples */

typedef struct {
    bool valid;
    bool has_wanted;
    int64_t last;
} sample_list;

static sample_list read_samples(const char *text, int64_t wanted)
{
    if (!text || wf_same(text, "all"))
        return (sample_list){true, true};
    sample_list list = {true};
    do {
        const int64_t first = take_number(&text);
        const int64_t last = take_character(&text, '-') ? take_number(&text) : first;
        list.valid &= first >= 1 && last >= first;
        list.has_wanted |= first <= wanted && wanted <= last;
        list.last = wf_max_i64(list.last, last);
    } while (take_character(&text, ','));
    list.valid &= !*text;
    return list;
}

bool wf_choice_has_sample(const wf_picture_choice *choice, int64_t sample)
{
    return sample < INT64_MAX && read_samples(choice->sample, sample + 1).has_wanted;
}

int64_t wf_choice_last_sample(const wf_picture_choice *choice)
{
    return read_samples(choice->sample, 0).last;
}

/* The rest */

bool wf_choice_has_all_steps(const wf_picture_choice *choice)
{
    return choice->step && wf_same(choice->step, "all");
}

bool wf_choice_has_role(const wf_picture_choice *choice)
{
    return choice->bare && choice->only &&
           (wf_same(choice->only, "output") || wf_same(choice->only, "truth") ||
            wf_same(choice->only, "strip"));
}

static int find_extreme(const wf_picture_choice *choice)
{
    for (int i = 0; choice->decode && i < WF_COUNT(extremes); i++)
        if (wf_same(choice->decode, extremes[i].name))
            return i;
    return -1;
}

/* Such as "decode_test/decode_0". */
static bool names_tag(const wf_picture_choice *choice)
{
    return choice->decode &&
           (strstr(choice->decode, "decode_") || strstr(choice->decode, "_DECODE"));
}

wf_phrase wf_choice_tag(const wf_picture_choice *choice)
{
    if (names_tag(choice))
        return wf_format("%s", choice->decode);
    if (find_extreme(choice) >= 0)
        return wf_format("%s", extremes[find_extreme(choice)].tag);
    return wf_format("decode_%" PRId64, choice->decode ? whole_number(choice->decode) - 1 : 0);
}

wf_phrase wf_choice_decode_text(const wf_picture_choice *choice)
{
    if (find_extreme(choice) >= 0)
        return wf_format("%s", extremes[find_extreme(choice)].text);
    return choice->decode ? wf_format("%s%s", names_tag(choice) ? "" : "decode ", choice->decode)
                          : (wf_phrase){0};
}

static bool is_side(int64_t pixels)
{
    return pixels >= LEAST_SIDE && pixels <= WF_FIGURE_MAX_SIDE && pixels % 2 == 0;
}

static bool read_size(const char *text, wf_exhibit *exhibit)
{
    const int64_t width = take_number(&text);
    const bool both = take_character(&text, 'x');
    const int64_t height = both ? take_number(&text) : 0;
    if (*text || !is_side(width) || (both && !is_side(height)))
        return false;
    exhibit->width = (int)width;
    exhibit->height = (int)height;
    return true;
}

void wf_choice_shape(const wf_picture_choice *choice, wf_exhibit *exhibit)
{
    if (choice->size)
        read_size(choice->size, exhibit);
    if (choice->fps)
        wf_parse_real(choice->fps, &exhibit->fps);
}

static bool refuse(const char *name, const char *expected, const char *found, wf_error *err)
{
    return wf_fail_as(err, WF_BAD_USAGE, "%s is %s, but found '%.60s'", name, expected, found);
}

bool wf_picture_choice_check(const wf_picture_choice *choice, wf_error *err)
{
    if (choice->step && !wf_choice_has_all_steps(choice) && whole_number(choice->step) < 0)
        return refuse("step", "a whole number or 'all'", choice->step, err);
    if (choice->only && (choice->sample || choice->decode) && !wf_choice_has_role(choice))
        return wf_fail_as(err, WF_BAD_USAGE, "'only' names one stored picture; leave out the %s",
                          choice->sample ? "sample" : "decode");
    if (!read_samples(choice->sample, 0).valid)
        return refuse("sample", "a number from 1, a list such as '1,4-6', or 'all'", choice->sample,
                      err);
    if (choice->decode && find_extreme(choice) < 0 && !names_tag(choice) &&
        whole_number(choice->decode) < 1)
        return refuse("decode", "a number from 1, best, worst, best_ssim or worst_ssim",
                      choice->decode, err);
    if (choice->size && !read_size(choice->size, &(wf_exhibit){0}))
        return refuse("size", "like 1920x1080, or a width alone, in even numbers from 128 to 4096",
                      choice->size, err);
    double fps = 0;
    wf_error reason;
    if (choice->fps && !(wf_parse_real(choice->fps, &fps) && wf_video_check_fps(fps, &reason)))
        return refuse("fps", "a number from 0.001 to 1000", choice->fps, err);
    if (choice->bare && (choice->size || wf_choice_has_all_steps(choice)))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "a bare picture has its own size, and is of one step; leave out %s",
                          choice->size ? "the size" : "'all'");
    return true;
}

/* The name of a part that was given, or NULL. */
static const char *given_part(const wf_picture_choice *choice)
{
    const struct {
        const char *name;
        bool given;
    } parts[] = {{"step", choice->step}, {"sample", choice->sample}, {"decode", choice->decode},
                 {"only", choice->only}, {"size", choice->size},     {"fps", choice->fps},
                 {"bare", choice->bare}};
    for (int i = 0; i < WF_COUNT(parts); i++)
        if (parts[i].given)
            return parts[i].name;
    return NULL;
}

bool wf_picture_is_chosen(const wf_picture_choice *choice)
{
    return given_part(choice) != NULL;
}

bool wf_picture_choice_refuse(const wf_picture_choice *choice, const char *remedy, wf_error *err)
{
    const char *part = given_part(choice);
    return !part || wf_fail_as(err, WF_BAD_USAGE,
                               "'%s' is for a run's clips and images, and has no effect here; %s",
                               part, remedy);
}
