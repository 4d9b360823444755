/* Choosing the 256 colours of a GIF from the pixels that it is to show. */
#ifndef WF_MEDIA_PALETTE_H
#define WF_MEDIA_PALETTE_H

#include <stdint.h>

#include "src/base/error.h"

enum { WF_PALETTE_SIZE = 256 };

typedef struct wf_palette wf_palette;

/* It is for free(). */
wf_palette *wf_palette_new(wf_error *err);

/* Counts packed RGB pixels towards the next choice: up to 2^30 of them. */
void wf_palette_count(wf_palette *palette, const uint8_t *rgb, int64_t count);
/* Chooses colours for the pixels counted since the last choice, of which there must be some: their
 * own, if there are few enough. The earlier colours stay if they serve nearly as well. */
bool wf_palette_choose(wf_palette *palette, wf_error *err);

/* As 0xAARRGGBB. The last is transparent and unused, unless the pixels need just 256. */
const uint32_t *wf_palette_colors(const wf_palette *palette);
/* The nearest colour for each of some pixels that were counted for the last choice. */
void wf_palette_map(const wf_palette *palette, const uint8_t *rgb, int64_t count, uint8_t *indices);

#endif
