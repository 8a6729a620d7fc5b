/* The flags that choose inside a command's inputs: --frame, --channel, --series, --dataset and
 * --level, and those that say how they are read. main.c adds them to each command with `images`. */
#ifndef VOXKERN_TOOL_INPUTS_CHOICES_H
#define VOXKERN_TOOL_INPUTS_CHOICES_H

#include "command.h"

/* For main.c: the two tables, and what --help says after them. */
extern struct poptOption tool_choice_options[], tool_all_frames_options[];
void tool_print_choice_help(const command *c);

/* For main.c: gives each input its choices, or prints a usage error. */
bool tool_choices_begin(const command *c, const char *const *operands);
void tool_choices_end(void);

/* Whether --all-frames is given. */
bool tool_all_frames(void);

/* The options with which to read an input. `path` is the very pointer that the command got as an
 * operand or as a flag's value, since one file may be two inputs. Any other gets no choices. */
vxk_read_opts tool_read_options(const char *path);

/* vxk_read_image() with those. */
vxk_status tool_read_image(vxk_context *ctx, const char *path, vxk_image **image);

/* Reads only the header, with no warning of other frames or channels. `info` may be NULL. */
vxk_status tool_describe(const char *path, int32_t placement, vxk_image_desc *desc,
                         vxk_file_info *info);

#endif
