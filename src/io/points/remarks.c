#include "remarks.h"

#include <stdio.h>

/* Leaves out mm, which raises no doubt, and units that are common words too, such as "A". */
static bool is_notable_unit(const char *word, vxki_unit unit)
{
    return vxki_is_stated(unit) && unit.millimetres != 1 &&
           !vxki_is_one_of(word, "a|m|pm|slice|slices|index");
}

static void note_word(const char *previous, const char *word, vxki_remarks *remarks)
{
    const vxki_unit unit = vxki_parse_unit(word);
    if (vxki_is_stated(unit) && vxki_is_one_of(previous, "unit|units"))
        remarks->unit = unit;
    else if (is_notable_unit(word, unit))
        snprintf(remarks->mentioned_unit, sizeof remarks->mentioned_unit, "%s", word);

    const bool ras = vxki_is_one_of(word, "ras|ras+"), lps = vxki_is_one_of(word, "lps|lps+");
    if ((ras || lps) &&
        vxki_is_one_of(previous, "system|coordinatesystem|coordinates|axes|space")) {
        remarks->declares_axes = true;
        remarks->axes = ras ? VXK_AXES_RAS : VXK_AXES_LPS;
    }
    remarks->mentions_ras = remarks->mentions_ras || ras;
    remarks->mentions_lps = remarks->mentions_lps || lps;
}

void vxki_note_remarks(const vxki_row *row, vxki_remarks *remarks)
{
    static const char BETWEEN_WORDS[] = " \t#%:=,;.()[]\"";
    char previous[sizeof remarks->mentioned_unit] = "", word[sizeof previous];
    for (size_t i = 0; i < row->count; i++) {
        const char *text = vxki_cell(row, i);
        while (*(text += strspn(text, BETWEEN_WORDS))) {
            const size_t length = strcspn(text, BETWEEN_WORDS);
            snprintf(word, sizeof word, "%.*s", (int)length, text);
            text += length;
            if (vxki_is_one_of(word, "in|are|is")) /* "Units are in um" declares them too. */
                continue;
            note_word(previous, word, remarks);
            memcpy(previous, word, sizeof word);
        }
    }
}
