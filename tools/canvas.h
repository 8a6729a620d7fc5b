/* An RGB picture, with boxes and lettering. Drawing outside it is ignored. */
#ifndef VOXKERN_TOOL_CANVAS_H
#define VOXKERN_TOOL_CANVAS_H

#include <stdint.h>

typedef struct canvas {
    int width, height;
    uint8_t *rgb;
} canvas;

/* Colours are 0xRRGGBB. */
void canvas_fill(canvas *c, int x, int y, int width, int height, uint32_t colour);

/* Capitals, digits and a little punctuation; each takes 6 x 7 dots of `scale` pixels. */
void canvas_text(canvas *c, int x, int y, int scale, uint32_t colour, const char *text);

#endif
