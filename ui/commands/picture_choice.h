/* Which of a run's pictures to present, and how. */
#ifndef WF_UI_COMMANDS_PICTURE_CHOICE_H
#define WF_UI_COMMANDS_PICTURE_CHOICE_H

#include "ui/commands/command.h"
#include "ui/plot/exhibit.h"

/* As the user wrote it. {0} is the first decode of every sample, at the latest step. */
typedef struct {
    const char *step;   /* a number, or "all" */
    const char *sample; /* from 1: "3", "1,4-6" or "all" */
    const char *decode; /* a number from 1, "best", "worst", "best_ssim", "worst_ssim" or a tag */
    const char *only;   /* a stored name, or with `bare` a role too */
    const char *size;   /* "1920x1080", or a width */
    const char *fps;
    bool bare; /* the stored pixels, with no presentation */
} wf_picture_choice;

/* clang-format off */
#define WF_PARAMETERS_OF_PICTURES \
    {"--step", WF_ARG_TEXT, "N", "the pictures of that step, or with 'all' of each in turn"}, \
    {"--sample", WF_ARG_TEXT, "LIST", "these samples, from 1: '3', '1,4-6' or 'all'"}, \
    {"--decode", WF_ARG_TEXT, "WHICH", "a number from 1, best, worst, best_ssim or worst_ssim"}, \
    {"--only", WF_ARG_TEXT, "NAME", "only the picture that is stored under this name"}, \
    {"--size", WF_ARG_TEXT, "WxH", "in pixels; a width alone keeps the proportions"}, \
    {"--fps", WF_ARG_TEXT, "F", "frames a second, in place of the clip's own pace"}
/* clang-format on */

/* Reads those parameters. */
wf_picture_choice wf_argument_picture_choice(const wf_arguments *arguments);

/* Whether it is other than {0}. */
bool wf_picture_is_chosen(const wf_picture_choice *choice);
/* Mistakes are WF_BAD_USAGE. */
bool wf_picture_choice_check(const wf_picture_choice *choice, wf_error *err);
/* For where no picture is presented: fails if anything was chosen, ending in `remedy`. */
bool wf_picture_choice_refuse(const wf_picture_choice *choice, const char *remedy, wf_error *err);

/* These read a choice that has passed the check. */

bool wf_choice_has_all_steps(const wf_picture_choice *choice);
/* Whether `only` is a role (src/media/summary.h) rather than a name. */
bool wf_choice_has_role(const wf_picture_choice *choice);
/* `sample` counts from 0, as in the store. */
bool wf_choice_has_sample(const wf_picture_choice *choice, int64_t sample);
/* The greatest that is named, from 1; or 0. */
int64_t wf_choice_last_sample(const wf_picture_choice *choice);
/* How the tag of the decode ends (src/media/review.h), and the words for it. */
wf_phrase wf_choice_tag(const wf_picture_choice *choice);
wf_phrase wf_choice_decode_text(const wf_picture_choice *choice);
/* Sets the exhibit's size and rate. */
void wf_choice_shape(const wf_picture_choice *choice, wf_exhibit *exhibit);

#endif
