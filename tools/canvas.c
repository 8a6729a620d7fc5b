/* Boxes and a built-in font, so that pictures need no font library. */
#include "canvas.h"

#include <ctype.h>
#include <string.h>

enum {
    GLYPH_WIDTH = 5,
    GLYPH_DOTS = 35
};

/* Seven rows of five dots each, from the top left in the highest bit. */
static const char LETTERS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.:-%,";
static const uint64_t GLYPHS[] = {
    0x3a31fc631, 0x7a31f463e, 0x3e108420f, 0x7a318c63e, 0x7e10f421f, 0x7e10f4210, 0x3e109c62e,
    0x4631fc631, 0x38842108e, 0x04210862e, 0x4654c5251, 0x42108421f, 0x4775ac631, 0x4739ace71,
    0x3a318c62e, 0x7a31f4210, 0x3a318d64d, 0x7a31f5251, 0x3e107043e, 0x7c8421084, 0x46318c62e,
    0x46318a944, 0x4631ad771, 0x462a22a31, 0x462a21084, 0x7c222221f, 0x3a33ae62e, 0x11842108e,
    0x3a211111f, 0x78217043e, 0x4a52f8842, 0x7e1e0843e, 0x3a10f462e, 0x7c2221084, 0x3a317462e,
    0x3a317842e, 0x000000004, 0x000400080, 0x000070000, 0x672222273, 0x000000088};

void canvas_fill(canvas *c, int x, int y, int width, int height, uint32_t colour)
{
    const uint8_t rgb[3] = {(uint8_t)(colour >> 16), (uint8_t)(colour >> 8), (uint8_t)colour};
    for (int j = y < 0 ? 0 : y; j < y + height && j < c->height; j++)
        for (int i = x < 0 ? 0 : x; i < x + width && i < c->width; i++)
            memcpy(&c->rgb[3 * (j * c->width + i)], rgb, sizeof rgb);
}

void canvas_text(canvas *c, int x, int y, int scale, uint32_t colour, const char *text)
{
    for (; *text; text++, x += (GLYPH_WIDTH + 1) * scale) {
        const char *letter = strchr(LETTERS, toupper((unsigned char)*text));
        for (int dot = 0; letter && dot < GLYPH_DOTS; dot++)
            if (GLYPHS[letter - LETTERS] >> (GLYPH_DOTS - 1 - dot) & 1)
                canvas_fill(c, x + dot % GLYPH_WIDTH * scale, y + dot / GLYPH_WIDTH * scale, scale,
                            scale, colour);
    }
}
