/* Observations as pictures. */
#include <math.h>

#include "src/agents/game.h"

/* A pixel for each value, from black for the least of all to white for the greatest. */
static void shade(wf_dtype dtype, const void *values, int64_t count, uint8_t *rgb)
{
    double least = INFINITY;
    double most = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        least = fmin(least, wf_element_get(dtype, values, i));
        most = fmax(most, wf_element_get(dtype, values, i));
    }
    for (int64_t i = 0; i < 3 * count; i++)
        wf_element_set(WF_UINT8, rgb, i,
                       255 * (wf_element_get(dtype, values, i / 3) - least) / (most - least));
}

static wf_frames picture_size(const wf_game_traits *traits, const wf_game *game, int64_t count)
{
    const wf_frames frame = wf_observation_frame(traits);
    if (frame.count > 0)
        return (wf_frames){NULL, count, frame.height, frame.width, 3};
    if (game && game->draw)
        return (wf_frames){NULL, count, game->picture_height, game->picture_width, 3};
    const int64_t rows = traits->shape.rank > 1 ? traits->shape.dims[0].size : 1;
    return (wf_frames){NULL, count, rows, wf_shape_count(&traits->shape) / rows, 3};
}

wf_tensor *wf_observations_draw(const wf_game_traits *traits, const wf_game *game,
                                const void *observations, int64_t count, wf_error *err)
{
    const wf_frames size = picture_size(traits, game, count);
    wf_tensor *clip = wf_frames_to_clip(&size, err);
    if (!clip)
        return NULL;
    uint8_t *rgb = wf_tensor_edit(clip);
    wf_frames frame = wf_observation_frame(traits);
    if (frame.count == 0 && !(game && game->draw)) {
        shade(traits->dtype, observations, count * wf_shape_count(&traits->shape), rgb);
        return clip;
    }
    for (int64_t i = 0; i < count; i++, rgb += wf_frame_bytes(&size)) {
        frame.pixels = (const uint8_t *)observations + i * wf_observation_bytes(traits);
        if (frame.count > 0)
            wf_frame_enlarge(&frame, 1, rgb);
        else
            game->draw(game, frame.pixels, rgb);
    }
    return clip;
}
