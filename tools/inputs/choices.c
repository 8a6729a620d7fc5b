#include "choices.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "messages.h"

/* From the outermost: a series has datasets, which have levels, and so on. */
typedef enum choice {
    SERIES,
    DATASET,
    LEVEL,
    FRAME,
    CHANNEL,
    CHOICE_COUNT
} choice;

static const char *const FLAGS[CHOICE_COUNT] = {"--series", "--dataset", "--level", "--frame",
                                                "--channel"};
static char **given[CHOICE_COUNT];
static int slices_as_frames, resample_slices, keep_padding, all_frames;

struct poptOption tool_choice_options[] = {
    {"frame", 0, POPT_ARG_ARGV, &given[FRAME], 0, "the volume of a 4-D file, from 0", "T"},
    {"channel", 0, POPT_ARG_ARGV, &given[CHANNEL], 0, "the channel or colour, from 0", "C"},
    {"series", 0, POPT_ARG_ARGV, &given[SERIES], 0,
     "the series of DICOM, OME-TIFF or a folder, as `voxkern info` lists them", "NAME"},
    {"dataset", 0, POPT_ARG_ARGV, &given[DATASET], 0, "the array inside HDF5 or Zarr", "PATH"},
    {"level", 0, POPT_ARG_ARGV, &given[LEVEL], 0, "the level of an OME-Zarr, from 0, the finest",
     "N"},
    {"slices-as-frames", 0, POPT_ARG_NONE, &slices_as_frames, 0,
     "read a stack as a movie, whose slices are 2-D frames", NULL},
    {"resample-slices", 0, POPT_ARG_NONE, &resample_slices, 0,
     "interpolate uneven or missing slices onto even steps", NULL},
    {"keep-padding", 0, POPT_ARG_NONE, &keep_padding, 0, "leave DICOM's padding value as it is",
     NULL},
    POPT_TABLEEND};

struct poptOption tool_all_frames_options[] = {
    {"all-frames", 0, POPT_ARG_NONE, &all_frames, 0,
     "process every frame and channel of a series, one at a time", NULL},
    POPT_TABLEEND};

typedef struct input {
    char name[32];    /* As in the command's `images`, without dashes or dots. */
    const char *path; /* NULL for a flag that is not given. */
    bool is_operand;
    vxk_read_opts opts;
    bool has_own[CHOICE_COUNT]; /* It was named in that choice. */
} input;

static input *inputs;
static size_t input_count;

bool tool_all_frames(void)
{
    return all_frames;
}

/* Copies the next word of `*text` into `name`, and moves on. Returns its start, or NULL. */
static const char *next_name(const char **text, char name[32])
{
    const char *word = *text + strspn(*text, " "), *letters = word + strspn(word, "-");
    *text = word + strcspn(word, " ");
    snprintf(name, 32, "%.*s", (int)strcspn(letters, ". "), letters);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return *word ? word : NULL;
}

static void list_names(const command *c, char *list, size_t size)
{
    char name[32];
    *list = 0;
    for (const char *rest = c->images; next_name(&rest, name);)
        snprintf(list + strlen(list), size - strlen(list), "%s%s", *list ? ", " : "", name);
}

void tool_print_choice_help(const command *c)
{
    char list[256];
    if (!c->images || !strchr(c->images, ' '))
        return;
    list_names(c, list, sizeof list);
    printf("\n--frame, --channel, --series, --dataset and --level choose inside the operands. To\n"
           "choose inside one input, put its name or its path first, as in --channel %s=1.\n"
           "The inputs are %s.\n",
           strrchr(list, ' ') + 1, list);
}

static const char *flag_value(const struct poptOption *option, const char *name)
{
    for (; option && (option->longName || option->shortName || option->arg); option++) {
        const unsigned kind = option->argInfo & POPT_ARG_MASK;
        const char *inner = kind == POPT_ARG_INCLUDE_TABLE ? flag_value(option->arg, name) : NULL;
        if (inner)
            return inner;
        if (!option->longName || strcmp(option->longName, name) != 0)
            continue;
        if (kind == POPT_ARG_STRING)
            return *(char **)option->arg;
        char **values = *(char ***)option->arg;
        return values ? values[0] : NULL;
    }
    return NULL;
}

static void add_input(const char *name, const char *path, bool is_operand)
{
    input *added = &inputs[input_count++];
    *added = (input){.path = path, .is_operand = is_operand, .opts = tool_read_options(NULL)};
    snprintf(added->name, sizeof added->name, "%s", name);
}

/* A name that ends in dots, as VIEW... does, stands for all the remaining operands. */
static void add_operands(const command *c, const char *const *operands, const char *name)
{
    char other[32];
    const char *rest = c->operands;
    for (size_t i = 0; operands[i] && next_name(&rest, other); i++) {
        if (strcmp(name, other) != 0)
            continue;
        do
            add_input(name, operands[i++], true);
        while (rest[-1] == '.' && operands[i]);
        return;
    }
}

static bool list_inputs(const command *c, const char *const *operands)
{
    size_t most = strlen(c->images);
    for (size_t i = 0; operands[i]; i++)
        most++;
    inputs = calloc(most, sizeof *inputs);
    if (!inputs)
        return tool_refuse("out of host memory");
    char name[32];
    for (const char *rest = c->images, *word; (word = next_name(&rest, name));) {
        if (*word == '-')
            add_input(name, flag_value(c->options, name), false);
        else
            add_operands(c, operands, name);
    }
    return true;
}

/* Sets one choice from the first `length` bytes of `value`, which for a text are all of it. */
static bool choose(vxk_read_opts *opts, choice what, const char *value, size_t length)
{
    if (what == SERIES || what == DATASET) {
        *(what == SERIES ? &opts->series : &opts->dataset) = value;
        return true;
    }
    char *end;
    errno = 0;
    const long long number = strtoll(value, &end, 10);
    if (!length || end != value + length || errno || number < 0)
        return tool_refuse("%s is '%s'; give whole numbers, which count from 0", FLAGS[what],
                           value);
    if (what == LEVEL) {
        opts->level = number;
    } else if (what == FRAME) {
        opts->frame = number;
        opts->frame_chosen = 1;
    } else {
        opts->channel = number;
        opts->channel_chosen = 1;
    }
    return true;
}

static bool choose_for(input *in, choice what, const char *value, size_t length)
{
    in->has_own[what] = true;
    if (in->path)
        return choose(&in->opts, what, value, length);
    return tool_refuse("%s chooses inside --%s, which is not given", FLAGS[what], in->name);
}

/* What follows "NAME=" or "PATH=" in `text`, or NULL if that is not this input. */
static const char *value_for(const input *in, const char *text)
{
    const size_t name = strlen(in->name), path = in->path ? strlen(in->path) : 0;
    if (!strncasecmp(text, in->name, name) && text[name] == '=')
        return text + name + 1;
    return path && !strncmp(text, in->path, path) && text[path] == '=' ? text + path + 1 : NULL;
}

/* A number for each operand, between commas. */
static bool choose_for_each(choice what, const char *text)
{
    const char *rest = text;
    for (input *in = inputs; in < inputs + input_count; in++) {
        if (!in->is_operand)
            continue;
        if (!rest)
            return tool_refuse("%s is '%s'; give one number, or one for each image", FLAGS[what],
                               text);
        const size_t length = strcspn(rest, ",");
        if (!choose_for(in, what, rest, length))
            return false;
        rest = rest[length] ? rest + length + 1 : NULL;
    }
    return !rest ||
           tool_refuse("%s is '%s'; give one number, or one for each image", FLAGS[what], text);
}

/* Takes in one use of a flag. One that names no input becomes `*for_operands`. */
static bool take_value(const command *c, choice what, const char *text, const char **for_operands)
{
    bool names_input = false;
    for (input *in = inputs; in < inputs + input_count; in++) {
        const char *value = value_for(in, text);
        if (value && !choose_for(in, what, value, strlen(value)))
            return false;
        names_input = names_input || value;
    }
    if (names_input)
        return true;
    if (what >= LEVEL && strchr(text, '=')) {
        char list[256];
        list_names(c, list, sizeof list);
        return tool_refuse("%s is '%s', which names no input; they are %s", FLAGS[what], text,
                           list);
    }
    if (what >= LEVEL && strchr(text, ','))
        return choose_for_each(what, text);
    *for_operands = text;
    vxk_read_opts unused;
    return choose(&unused, what, text, strlen(text));
}

/* Whether the input may have several of this kind. One that does not open is left to say why. */
static bool offers_choice(const input *in, choice what, const char *value)
{
    vxk_reader *reader = NULL;
    vxk_file_info info = {.struct_size = sizeof info};
    vxk_series_desc series = {.struct_size = sizeof series};
    vxk_read_opts opts = in->opts;
    if (what < LEVEL)
        choose(&opts, what, value, strlen(value));

    vxk_set_log_handler(0, NULL, NULL); /* The real opening warns. */
    const bool opens = vxk_reader_open_series(in->path, &opts, &reader) == VXK_OK &&
                       vxk_reader_info(reader, &info) == VXK_OK &&
                       vxk_reader_describe_series(reader, &series) == VXK_OK;
    vxk_set_log_handler(VXK_LOG_WARNINGS, tool_print_warning, NULL);
    vxk_reader_release(reader);
    if (what < LEVEL)
        return opens;
    const int64_t counts[] = {
        [LEVEL] = info.levels, [FRAME] = info.frames, [CHANNEL] = series.channels};
    return !opens || counts[what] > 1;
}

static bool runs_through_frames(const command *c, const input *in)
{
    return all_frames && !strcasecmp(in->name, c->series);
}

static bool takes_plain_value(const command *c, const input *in, choice what)
{
    return in->is_operand && !in->has_own[what] && !(what == FRAME && runs_through_frames(c, in));
}

/* It spares an operand that has no such choice to make, unless none has. */
static bool choose_for_operands(const command *c, choice what, const char *value)
{
    size_t takers = 0, offering = 0;
    for (input *in = inputs; in < inputs + input_count; in++)
        takers += takes_plain_value(c, in, what);
    if (!takers && what == FRAME && all_frames)
        return tool_refuse("give either --frame or --all-frames");
    if (!takers)
        return tool_refuse("%s %s is for no input; say which, as in %s %s=%s", FLAGS[what], value,
                           FLAGS[what], inputs[0].name, value);
    for (input *in = inputs; in < inputs + input_count && takers > 1; in++)
        if (takes_plain_value(c, in, what) && offers_choice(in, what, value)) {
            choose(&in->opts, what, value, strlen(value));
            offering++;
        }
    for (input *in = inputs; in < inputs + input_count && !offering; in++)
        if (takes_plain_value(c, in, what))
            choose(&in->opts, what, value, strlen(value));
    return true;
}

bool tool_choices_begin(const command *c, const char *const *operands)
{
    const char *for_operands[CHOICE_COUNT] = {NULL};
    if (!c->images)
        return true;
    if (!list_inputs(c, operands))
        return false;
    for (choice what = 0; what < CHOICE_COUNT; what++)
        for (char **text = given[what]; text && *text; text++)
            if (!take_value(c, what, *text, &for_operands[what]))
                return false;
    for (const input *in = inputs; in < inputs + input_count; in++)
        if (runs_through_frames(c, in) && in->has_own[FRAME])
            return tool_refuse("give either --frame or --all-frames for %s", c->series);
    for (choice what = 0; what < CHOICE_COUNT; what++)
        if (for_operands[what] && !choose_for_operands(c, what, for_operands[what]))
            return false;
    return true;
}

void tool_choices_end(void)
{
    free(inputs);
    inputs = NULL;
    input_count = 0;
}

vxk_read_opts tool_read_options(const char *path)
{
    for (size_t i = 0; path && i < input_count; i++)
        if (inputs[i].path == path)
            return inputs[i].opts;
    return (vxk_read_opts){.struct_size = sizeof(vxk_read_opts),
                           .slices_as_frames = slices_as_frames,
                           .resample_slices = resample_slices,
                           .keep_padding = keep_padding};
}

vxk_status tool_read_image(vxk_context *ctx, const char *path, vxk_image **image)
{
    const vxk_read_opts opts = tool_read_options(path);
    return vxk_read_image(ctx, path, &opts, image);
}

vxk_status tool_describe(const char *path, int32_t placement, vxk_image_desc *desc,
                         vxk_file_info *info)
{
    vxk_reader *reader = NULL;
    vxk_read_opts opts = tool_read_options(path);
    opts.frame_chosen = opts.channel_chosen = 1;
    opts.placement = placement;
    vxk_status st = vxk_reader_open(path, &opts, &reader);
    *desc = vxk_reader_describe(reader);
    if (st == VXK_OK && info) {
        info->struct_size = sizeof *info;
        st = vxk_reader_info(reader, info);
    }
    vxk_reader_release(reader);
    return st;
}
