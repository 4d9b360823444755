/* Gathering clips and tensors of one size as one run of frames. */
#ifndef WF_DATA_PICTURES_PILE_H
#define WF_DATA_PICTURES_PILE_H

#include "src/base/memory.h"
#include "src/media/clip.h"

/* Start from {0}. */
typedef struct {
    wf_frames frames;
    WF_LIST(int64_t) lengths; /* of its clips */
    uint8_t *room;
    int64_t capacity;
} wf_pile;

bool wf_pile_add_clip(wf_pile *pile, wf_clip *clip, wf_error *err);
/* From what wf_frames_arrange takes, but grey stays grey, and "row" and "column" also name the
 * sides. A first dimension of any other name counts images, or `clips`, whose time comes second. */
bool wf_pile_add_tensor(wf_pile *pile, const wf_tensor *values, bool clips, wf_phrase *warning,
                        wf_error *err);
void wf_pile_clear(wf_pile *pile);

#endif
