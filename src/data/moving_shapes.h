/* Generated clips of one coloured shape that slides from the middle of a black frame. One frame
 * cannot tell which way it goes, and two can. */
#ifndef WF_DATA_MOVING_SHAPES_H
#define WF_DATA_MOVING_SHAPES_H

#include "src/data/dataset.h"

/* It fills one field, "frames": uint8 [time, height, width, channel = 3], a window of one clip,
 * drawn at whatever size is asked for. */
extern const wf_data_kind wf_moving_shapes;

#endif
