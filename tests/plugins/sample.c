/* A plugin with one of each kind of row that computes no graph. The build sets VERSION. */
#include <stdio.h>
#include <string.h>
#include <weft_plugin.h>

static void reset(void *state, weft_random *random)
{
    *(int32_t *)state = 1 + (int32_t)random->below(random, 3);
}

static void step(void *state, int64_t action, weft_random *random, weft_outcome *outcome)
{
    (void)random;
    int32_t *left = state;
    *left -= (int32_t)action;
    outcome->reward = (double)action;
    outcome->done = *left == 0;
}

static void observe(const void *state, void *observation)
{
    *(float *)observation = (float)*(const int32_t *)state;
}

static const weft_environment countdown = {
    .size = sizeof countdown,
    .name = "countdown",
    .help = "Take them all.",
    .actions = (const char *const[]){"wait", "take", NULL},
    .type = WEFT_FLOAT32,
    .height = 1,
    .highest_reward = 1,
    .state_size = sizeof(int32_t),
    .reset = reset,
    .step = step,
    .observe = observe,
};

static void write_pair(const weft_example *example, char *text, size_t capacity)
{
    const int n = (int)example->random->below(example->random, 50);
    snprintf(text, capacity, "%s %d\t%d", example->held_out ? "again" : "twice", n, 2 * n);
}

static int64_t label(const weft_example *example)
{
    return example->index % 2;
}

static void draw(const weft_example *example, int64_t frame, int64_t height, int64_t width,
                 uint8_t *pixels)
{
    (void)frame;
    memset(pixels, label(example) ? 200 : 30, (size_t)(height * width * 3));
}

#define DATA(called, holding)                                                                 \
    .size = sizeof(weft_dataset), .name = (called), .help = "Made up.", .content = (holding), \
    .train_examples = 200, .held_out_examples = 40

static const weft_dataset data[] = {
    {DATA("sums", WEFT_TEXT), .write = write_pair},
    {DATA("doubles", WEFT_PAIRS), .write = write_pair},
    {DATA("shades", WEFT_IMAGES), .draw = draw, .height = 8, .width = 8,
     .classes = (const char *const[]){"dark", "light", NULL}, .label = label},
};

static const char *count_bytes(const weft_decoded *decoded, double *value)
{
    *value = 0;
    for (int64_t i = 0; i < decoded->count; i++)
        *value += (double)strlen(decoded->inputs[i]);
    return *value > 20 ? "too much to count" : NULL;
}

static const weft_decode_hook hook = {sizeof hook, "input_bytes", "Bytes that came in.",
                                      count_bytes};

static const weft_preset presets[] = {
    {sizeof(weft_preset), "moe_wee", "Hardly a model.", "moe_tiny",
     "hidden_size=16,d_ff=16,length=8,batch_size=4,eval_examples=4,num_hidden_layers=1"},
    {sizeof(weft_preset), "moe_wee_pair", "The same with two experts.", "moe_wee",
     "num_experts=2,batch_size=2"},
    {sizeof(weft_preset), "ppo_hasty", "Long strides.", "ppo_tiny", "learning_rate=0.01"},
};

static const char *start(weft_host *host)
{
    host->add_environment(host, &countdown);
    for (size_t i = 0; i < sizeof data / sizeof *data; i++)
        host->add_dataset(host, &data[i]);
    host->add_decode_hook(host, &hook);
    for (size_t i = 0; i < sizeof presets / sizeof *presets; i++)
        host->add_preset(host, &presets[i]);
    return NULL;
}

WEFT_PLUGIN("sample", VERSION, "One of each.", start);
