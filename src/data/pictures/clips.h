/* Clips, for models that predict frames. A source is a video, a folder of videos, GIFs and folders
 * of frames, or a folder that wf_shards_write has made. */
#ifndef WF_DATA_PICTURES_CLIPS_H
#define WF_DATA_PICTURES_CLIPS_H

#include "src/data/pictures/set.h"

enum { WF_REWARD_CLASSES = 3 };

/* That many, unless the clips are a game's, which has a class for each reward in its range. */
int64_t wf_clips_reward_classes(const wf_picture_set *set);

/* Once loaded, it fills "frames": uint8 [time, height, width, channel], a window of one clip. If
 * the data has them, it also fills "actions", "rewards" and "done", each [time]. Whole-number
 * "rewards" are classes: 0 for a loss, 1 for none and 2 for a gain; or of a game, the amount by
 * which a reward is above its lowest. */
extern const wf_data_kind wf_clips_data;

/* Its functions, for kinds that generate clips. */
bool wf_clips_check(const wf_dataset *data, const wf_form *form, wf_error *err);
int64_t wf_clips_count(const wf_dataset *data, const wf_form *form, wf_split split);
void wf_clips_fill(const wf_dataset *data, const wf_form *form, wf_example example,
                   void *const *fields);

/* The size of the field "frames", whose count is the window; {0} if there is no such field. */
wf_frames wf_form_frames(const wf_form *form);

#endif
