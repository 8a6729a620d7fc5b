/* What the parameters of ITK's linear transform classes mean. Each maps p to
 * M (p - centre) + centre + translation. */
#include "formats.h"

#include <math.h>

/* Each builds M, in a transform with no translation. */
typedef vxk_transform (*matrix_fn)(const vxki_itk_entry *entry, int dimensions);

static vxk_transform turn(int axis, double angle)
{
    vxk_transform t = vxk_transform_identity();
    const int u = (axis + 1) % 3, v = (axis + 2) % 3;
    t.m[u][u] = t.m[v][v] = cos(angle);
    t.m[v][u] = sin(angle);
    t.m[u][v] = -sin(angle);
    return t;
}

static vxk_transform product(vxk_transform outer, vxk_transform inner)
{
    return vxk_transform_compose(&outer, &inner);
}

static vxk_transform diagonal(double x, double y, double z)
{
    return (vxk_transform){{{x, 0, 0, 0}, {0, y, 0, 0}, {0, 0, z, 0}}};
}

static vxk_transform quaternion(double x, double y, double z, double w)
{
    return (vxk_transform){
        {{1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), 0},
         {2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), 0},
         {2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), 0}}};
}

static vxk_transform unit_matrix(const vxki_itk_entry *entry, int dimensions)
{
    (void)entry, (void)dimensions;
    return vxk_transform_identity();
}

static vxk_transform full_matrix(const vxki_itk_entry *entry, int dimensions)
{
    vxk_transform t = vxk_transform_identity();
    for (int i = 0; i < dimensions * dimensions; i++)
        t.m[i / dimensions][i % dimensions] = entry->parameters[i];
    return t;
}

static vxk_transform scales(const vxki_itk_entry *entry, int dimensions)
{
    const double *p = entry->parameters;
    return diagonal(p[0], p[1], dimensions == 3 ? p[2] : 1);
}

static vxk_transform log_scales(const vxki_itk_entry *entry, int dimensions)
{
    const double *p = entry->parameters;
    return diagonal(exp(p[0]), exp(p[1]), dimensions == 3 ? exp(p[2]) : 1);
}

static vxk_transform euler(const vxki_itk_entry *entry, int dimensions)
{
    const double *p = entry->parameters;
    if (dimensions == 2)
        return turn(2, p[0]);
    const vxk_transform x = turn(0, p[0]), y = turn(1, p[1]);
    const bool zyx_order = entry->fixed[3] != 0;
    return product(turn(2, p[2]), zyx_order ? product(y, x) : product(x, y));
}

/* A versor is the x, y and z of a unit quaternion. */
static vxk_transform versor(const vxki_itk_entry *entry, int dimensions)
{
    (void)dimensions;
    const double *p = entry->parameters;
    /* A half turn printed with few digits can be longer than 1. */
    const double length = hypot(hypot(p[0], p[1]), p[2]), shrink = fmax(length, 1);
    return quaternion(p[0] / shrink, p[1] / shrink, p[2] / shrink,
                      sqrt(fmax(1 - length * length, 0)));
}

static vxk_transform full_quaternion(const vxki_itk_entry *entry, int dimensions)
{
    (void)dimensions;
    const double *p = entry->parameters;
    /* ITK does not normalise it, so its squared length scales the rotation. */
    vxk_transform t = quaternion(p[0], p[1], p[2], p[3]);
    for (int a = 0; a < 3; a++)
        t.m[a][a] += p[0] * p[0] + p[1] * p[1] + p[2] * p[2] + p[3] * p[3] - 1;
    return t;
}

static vxk_transform similarity(const vxki_itk_entry *entry, int dimensions)
{
    const double *p = entry->parameters;
    if (dimensions == 2)
        return product(turn(2, p[1]), diagonal(p[0], p[0], 1));
    return product(versor(entry, 3), diagonal(p[6], p[6], p[6]));
}

/* These two classes add their scales and skews to the rotation; they do not multiply it. */
static vxk_transform versor_plus_scale_and_skew(const vxki_itk_entry *entry, int dimensions)
{
    vxk_transform t = versor(entry, dimensions);
    const double *scale = entry->parameters + 6, *skew = entry->parameters + 9;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            t.m[row][column] += row == column ? scale[row] - 1 : *skew++;
    return t;
}

static vxk_transform versor_times_scale_and_skew(const vxki_itk_entry *entry, int dimensions)
{
    const double *p = entry->parameters;
    const vxk_transform skew = {{{1, p[9], p[10], 0}, {0, 1, p[11], 0}, {0, 0, 1, 0}}};
    return product(versor(entry, dimensions), product(diagonal(p[6], p[7], p[8]), skew));
}

enum {
    NONE = -1
};

typedef struct itk_class {
    const char *name;
    int dimensions;
    int parameter_count;
    int translation_at;
    int centre_at; /* Among the parameters; with NONE, the fixed parameters hold it. */
    matrix_fn matrix;
} itk_class;

/* Name, dimensions, parameters, where the translation and the centre start, and M. */
static const itk_class CLASSES[] = {
    {"AffineTransform", 3, 12, 9, NONE, full_matrix},
    {"AffineTransform", 2, 6, 4, NONE, full_matrix},
    {"MatrixOffsetTransformBase", 3, 12, 9, NONE, full_matrix},
    {"MatrixOffsetTransformBase", 2, 6, 4, NONE, full_matrix},
    {"FixedCenterOfRotationAffineTransform", 3, 12, 9, NONE, full_matrix},
    {"ScalableAffineTransform", 3, 12, 9, NONE, full_matrix},
    {"Rigid3DTransform", 3, 12, 9, NONE, full_matrix},
    {"CenteredAffineTransform", 3, 15, 12, 9, full_matrix},
    {"CenteredAffineTransform", 2, 8, 6, 4, full_matrix},
    {"Euler3DTransform", 3, 6, 3, NONE, euler},
    {"CenteredEuler3DTransform", 3, 9, 6, 3, euler},
    {"Euler2DTransform", 2, 3, 1, NONE, euler},
    {"Rigid2DTransform", 2, 3, 1, NONE, euler},
    {"CenteredRigid2DTransform", 2, 5, 3, 1, euler},
    {"VersorTransform", 3, 3, NONE, NONE, versor},
    {"VersorRigid3DTransform", 3, 6, 3, NONE, versor},
    {"QuaternionRigidTransform", 3, 7, 4, NONE, full_quaternion},
    {"Similarity3DTransform", 3, 7, 3, NONE, similarity},
    {"Similarity2DTransform", 2, 4, 2, NONE, similarity},
    {"CenteredSimilarity2DTransform", 2, 6, 4, 2, similarity},
    {"ScaleVersor3DTransform", 3, 9, 3, NONE, versor_plus_scale_and_skew},
    {"ScaleSkewVersor3DTransform", 3, 15, 3, NONE, versor_plus_scale_and_skew},
    {"ComposeScaleSkewVersor3DTransform", 3, 12, 3, NONE, versor_times_scale_and_skew},
    {"ScaleTransform", 3, 3, NONE, NONE, scales},
    {"ScaleTransform", 2, 2, NONE, NONE, scales},
    {"ScaleLogarithmicTransform", 3, 3, NONE, NONE, log_scales},
    {"ScaleLogarithmicTransform", 2, 2, NONE, NONE, log_scales},
    {"TranslationTransform", 3, 3, 0, NONE, unit_matrix},
    {"TranslationTransform", 2, 2, 0, NONE, unit_matrix},
    {"IdentityTransform", 3, 0, NONE, NONE, unit_matrix},
    {"IdentityTransform", 2, 0, NONE, NONE, unit_matrix},
    {"CompositeTransform", 3, 0, NONE, NONE, NULL},
    {"CompositeTransform", 2, 0, NONE, NONE, NULL},
};

/* A name is such as "Euler3DTransform_double_3_3": the class, the precision and the dimensions. */
static vxk_status find_class(const char *name, const itk_class **found)
{
    const size_t length = strcspn(name, "_");
    for (size_t i = 0; i < VXKI_COUNT(CLASSES); i++) {
        *found = &CLASSES[i];
        if (strlen(CLASSES[i].name) == length && !strncmp(name, CLASSES[i].name, length) &&
            vxki_ends_with(name, CLASSES[i].dimensions == 3 ? "_3_3" : "_2_2"))
            return VXK_OK;
    }
    return vxki_fail(VXK_ERR_UNSUPPORTED,
                     "it holds a %.80s, which is not a linear 2-D or 3-D transform that voxkern "
                     "knows; save the rigid or affine part on its own",
                     name);
}

vxk_status vxki_itk_begin(vxki_itk_entry *entry, const char *name)
{
    const itk_class *kind;
    *entry = (vxki_itk_entry){0};
    snprintf(entry->name, sizeof entry->name, "%s", name);
    return find_class(entry->name, &kind);
}

bool vxki_itk_is_composite(const vxki_itk_entry *entry)
{
    return !strncmp(entry->name, "Composite", strlen("Composite"));
}

static vxk_status evaluate(const itk_class *kind, const vxki_itk_entry *entry,
                           vxki_stored_transform *stored)
{
    const size_t dimensions = (size_t)kind->dimensions;
    if (entry->parameter_count != (size_t)kind->parameter_count)
        return vxki_fail(VXK_ERR_FORMAT, "its %s has %zu parameters, and needs %d", entry->name,
                         entry->parameter_count, kind->parameter_count);
    const bool needs_centre = kind->matrix != unit_matrix && kind->centre_at == NONE;
    if (needs_centre && entry->fixed_count && entry->fixed_count < dimensions)
        return vxki_fail(VXK_ERR_FORMAT,
                         "its %s has %zu fixed parameters, and its centre needs %zu", entry->name,
                         entry->fixed_count, dimensions);
    double centre[3] = {0}, turned_centre[3];
    memcpy(centre, kind->centre_at == NONE ? entry->fixed : entry->parameters + kind->centre_at,
           dimensions * sizeof *centre);
    *stored = (vxki_stored_transform){.matrix = kind->matrix(entry, kind->dimensions),
                                      .dimensions = kind->dimensions,
                                      .lacks_centre = needs_centre && !entry->fixed_count};
    vxk_transform *t = &stored->matrix;
    vxk_transform_point(t, centre, turned_centre);
    for (int a = 0; a < kind->dimensions; a++) {
        t->m[a][3] = centre[a] - turned_centre[a];
        if (kind->translation_at != NONE)
            t->m[a][3] += entry->parameters[kind->translation_at + a];
    }
    return VXK_OK;
}

vxk_status vxki_itk_add(vxki_itk_list *list, const vxki_itk_entry *entry)
{
    vxk_status st;
    const itk_class *kind;
    vxki_stored_transform part;

    VXKI_TRY(find_class(entry->name, &kind));
    if (vxki_itk_is_composite(entry)) {
        VXKI_REQUIRE(!list->count && !list->composite, VXK_ERR_FORMAT,
                     "only the first entry may be a composite");
        list->composite = true;
        list->result.matrix = vxk_transform_identity();
        goto done;
    }
    VXKI_TRY(evaluate(kind, entry, &part));
    if (list->composite) { /* Its parts make one item. ITK applies the last one first. */
        list->count = 1;
        list->result = vxki_compose_stored(&list->result, &part);
    } else {
        list->count++;
        if (list->count == VXKI_MAX(list->item, 1))
            list->result = part;
    }
done:
    return st;
}

vxk_status vxki_itk_result(const vxki_itk_list *list, vxki_stored_transform *stored)
{
    *stored = list->result;
    return vxki_check_item(list->item, list->count);
}

vxki_itk_entry vxki_itk_affine(const vxki_stored_transform *stored)
{
    const size_t n = (size_t)stored->dimensions;
    vxki_itk_entry entry = {.parameter_count = n * n + n, .fixed_count = n};
    snprintf(entry.name, sizeof entry.name, "AffineTransform_double_%zu_%zu", n, n);
    for (size_t row = 0; row < n; row++) {
        memcpy(entry.parameters + n * row, stored->matrix.m[row], n * sizeof(double));
        entry.parameters[n * n + row] = stored->matrix.m[row][3];
    }
    return entry;
}
