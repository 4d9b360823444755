#include "ui/lua/assets.h"

#include "src/base/names.h"

static const unsigned char eight_schools[] = {
#include "assets/eight_schools.inc"
    0};
static const unsigned char experts[] = {
#include "assets/experts.inc"
    0};
static const unsigned char moving_shapes[] = {
#include "assets/moving_shapes.inc"
    0};
static const unsigned char tales[] = {
#include "assets/tales.inc"
    0};
static const unsigned char keys[] = {
#include "assets/keys.inc"
    0};
static const unsigned char prompt[] = {
#include "assets/prompt.inc"
    0};
static const unsigned char sharding[] = {
#include "assets/sharding.inc"
    0};
static const unsigned char strategies[] = {
#include "assets/strategies.inc"
    0};
static const unsigned char tour[] = {
#include "assets/tour.inc"
    0};
static const unsigned char plugin_source[] = {
#include "assets/plugin.c.inc"
    0};
static const unsigned char plugin_build[] = {
#include "assets/build.meson.inc"
    0};
static const unsigned char plugin_test[] = {
#include "assets/known.lua.inc"
    0};

static const struct {
    const char *name;
    const unsigned char *text;
} assets[] = {
    {"eight_schools", eight_schools},
    {"experts", experts},
    {"moving_shapes", moving_shapes},
    {"tales", tales},
    {"keys", keys},
    {"prompt", prompt},
    {"sharding", sharding},
    {"strategies", strategies},
    {"tour", tour},
    {"plugin.c", plugin_source},
    {"build.meson", plugin_build},
    {"known.lua", plugin_test},
};

const char *wf_asset(const char *name)
{
    for (int i = 0; i < WF_COUNT(assets); i++) {
        if (wf_same(assets[i].name, name))
            return (const char *)assets[i].text;
    }
    return NULL;
}
