/* A plugin's distribution as a wf_dist_family. What it gives as functions of numbers become ops. */
#ifndef WF_PLUGINS_DISTRIBUTION_H
#define WF_PLUGINS_DISTRIBUTION_H

#include "plugins/weft_plugin.h"
#include "src/prob/dist.h"

/* What a plugin gave for a family, which must be one of a plugin. */
const weft_distribution *wf_plugin_distribution_of(const wf_dist_family *row);

#endif
