/* Generated clips of one coloured shape that slides from the middle of a black frame. One frame
 * cannot tell which way it goes, and two can. */
#ifndef WF_DATA_MOVING_SHAPES_H
#define WF_DATA_MOVING_SHAPES_H

#include "src/data/dataset.h"

/* Its data is that of pictures/clips.h, in RGB, and is drawn at whatever size is asked for. */
extern const wf_data_kind wf_moving_shapes;

#endif
