/* elastix's TransformParameters files: lines of (Key value ...). Its linear transforms are ITK's,
 * under other names. */
#include "formats.h"

#include <unistd.h>

enum {
    LONGEST_CHAIN = 32 /* Ends a file that names itself. */
};

/* The values of the keys that matter, without their quotes; or NULL. */
typedef struct settings {
    const char *transform, *parameters, *centre, *dimensions, *zyx_order;
    const char *initial, *combination, *direction_cosines;
} settings;

static const struct {
    const char *key;
    size_t offset;
} KEYS[] = {
    {"Transform", offsetof(settings, transform)},
    {"TransformParameters", offsetof(settings, parameters)},
    {"CenterOfRotationPoint", offsetof(settings, centre)},
    {"FixedImageDimension", offsetof(settings, dimensions)},
    {"ComputeZYX", offsetof(settings, zyx_order)},
    {"InitialTransformParameterFileName", offsetof(settings, initial)},
    {"InitialTransformParametersFileName", offsetof(settings, initial)}, /* Before elastix 5.2. */
    {"HowToCombineTransforms", offsetof(settings, combination)},
    {"UseDirectionCosines", offsetof(settings, direction_cosines)},
};

static settings parse_settings(char *text)
{
    settings s = {0};
    for (char *line; (line = vxki_next_line(&text));) {
        if (*line++ != '(')
            continue;
        const char *key = strsep(&line, " \t");
        if (!line || !strchr(line, ')'))
            continue;
        char *value = vxki_trim(line);
        const bool quoted = *value == '"';
        value += quoted;
        value[strcspn(value, quoted ? "\"" : ")")] = 0;
        for (size_t i = 0; i < VXKI_COUNT(KEYS); i++)
            if (!strcmp(key, KEYS[i].key))
                *(const char **)((char *)&s + KEYS[i].offset) = vxki_trim(value);
    }
    return s;
}

static bool is(const char *value, const char *word)
{
    return value && !strcmp(value, word);
}

static vxk_status begin_entry(const settings *s, vxki_itk_entry *entry)
{
    static const struct {
        const char *name, *in_2d, *in_3d;
    } CLASSES[] = {
        {"TranslationTransform", "TranslationTransform_2_2", "TranslationTransform_3_3"},
        {"EulerTransform", "Euler2DTransform_2_2", "Euler3DTransform_3_3"},
        {"SimilarityTransform", "Similarity2DTransform_2_2", "Similarity3DTransform_3_3"},
        {"AffineTransform", "AffineTransform_2_2", "AffineTransform_3_3"},
    };
    const bool planar = is(s->dimensions, "2");
    for (size_t i = 0; i < VXKI_COUNT(CLASSES); i++)
        if (is(s->transform, CLASSES[i].name) && (planar || is(s->dimensions, "3")))
            return vxki_itk_begin(entry, planar ? CLASSES[i].in_2d : CLASSES[i].in_3d);
    return vxki_fail(VXK_ERR_UNSUPPORTED,
                     "it holds elastix's %.40s, with FixedImageDimension %.10s; voxkern reads its "
                     "translation, Euler, similarity and affine transforms in 2-D and 3-D",
                     s->transform ? s->transform : "parameters but no Transform",
                     s->dimensions ? s->dimensions : "missing");
}

/* The file's own transform, without its initial one. */
static vxk_status evaluate(const settings *s, vxki_stored_transform *stored)
{
    vxk_status st;
    vxki_itk_entry entry;
    vxki_itk_list list = {0};

    VXKI_TRY(begin_entry(s, &entry));
    VXKI_REQUIRE(!is(s->direction_cosines, "false"), VXK_ERR_UNSUPPORTED,
                 "elastix made it with UseDirectionCosines \"false\", so it ignores the images' "
                 "orientation; run elastix with \"true\"");
    VXKI_TRY(vxki_parse_numbers("TransformParameters", s->parameters ? s->parameters : "",
                                VXKI_ITK_MOST_PARAMETERS, entry.parameters,
                                &entry.parameter_count));
    VXKI_TRY(vxki_parse_numbers("CenterOfRotationPoint", s->centre ? s->centre : "", 3, entry.fixed,
                                &entry.fixed_count));
    entry.fixed[3] = is(s->zyx_order, "true");
    VXKI_TRY(vxki_itk_add(&list, &entry));
    VXKI_TRY(vxki_itk_result(&list, stored));
    VXKI_REQUIRE(!stored->lacks_centre, VXK_ERR_FORMAT,
                 "it has no CenterOfRotationPoint, which elastix needs too");
done:
    return st;
}

static vxk_status parse_chain(const char *path, char *text, int length,
                              vxki_stored_transform *stored)
{
    vxk_status st;
    char *beside = NULL, *initial_text = NULL;
    vxki_stored_transform initial;
    const settings s = parse_settings(text);

    VXKI_TRY(evaluate(&s, stored));
    if (!s.initial || is(s.initial, "NoInitialTransform"))
        goto done;
    VXKI_REQUIRE(!is(s.combination, "Add"), VXK_ERR_UNSUPPORTED,
                 "it is added to its initial transform; run elastix with HowToCombineTransforms "
                 "\"Compose\"");
    VXKI_REQUIRE(length < LONGEST_CHAIN, VXK_ERR_FORMAT, "its initial transforms never end");
    /* As elastix does: from the working folder, or else from that of the file. */
    VXKI_TRY(vxki_sibling_path(path, s.initial, &beside));
    const char *initial_path = access(s.initial, F_OK) == 0 ? s.initial : beside;
    st = vxki_read_text(initial_path, &initial_text);
    if (st == VXK_OK)
        st = parse_chain(initial_path, initial_text, length + 1, &initial);
    if (st == VXK_OK)
        *stored = vxki_compose_stored(stored, &initial);
    else if (length == 1)
        vxk_set_error("in the chain that starts with its initial transform, %s: %s", initial_path,
                      vxk_last_error());
done:
    free(initial_text);
    free(beside);
    return st;
}

vxk_status vxki_parse_elastix(const char *path, char *text, vxki_stored_transform *stored)
{
    return parse_chain(path, text, 1, stored);
}
