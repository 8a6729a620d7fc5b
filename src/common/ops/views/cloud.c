#include "cloud.h"

/* Of the angle between the two neighbours that fix the axes. */
static const double LEAST_SINE = 0.25;
/* Exact searches in six dimensions are slow, and a match needs only a few of its constellations. */
static const double DESCRIPTOR_SLACK = 2;

/* Every three of this many neighbours make a constellation, so that one survives where some are
 * missing or false. A small cloud has few chances, and can afford more. */
static int choice_for(int points)
{
    if (points <= 256)
        return 7;
    return points <= 1024 ? 6 : 5;
}

bool vxki_describe_constellation(const vxki_cloud *cloud, const vxki_constellation *constellation,
                                 vxki_point axes[3], double descriptor[VXKI_DESCRIPTOR])
{
    vxki_point offsets[3];
    for (int i = 0; i < 3; i++) {
        const int other = cloud->neighbours[constellation->point][constellation->ranks[i]].index;
        offsets[i] = vxki_minus(cloud->points[other], cloud->points[constellation->point]);
    }
    const vxki_point nearest = offsets[0], middle = offsets[1], farthest = offsets[2];
    const vxki_point normal = vxki_across(farthest, middle);
    const double length = vxki_norm(farthest), area = vxki_norm(normal);
    if (!(area > LEAST_SINE * length * vxki_norm(middle)))
        return false;
    axes[0] = vxki_times(farthest, 1 / length);
    axes[2] = vxki_times(normal, 1 / area);
    axes[1] = vxki_across(axes[2], axes[0]);
    descriptor[0] = length;
    descriptor[1] = vxki_inner(middle, axes[0]);
    descriptor[2] = vxki_inner(middle, axes[1]);
    for (int a = 0; a < 3; a++)
        descriptor[3 + a] = vxki_inner(nearest, axes[a]);
    return true;
}

static void list_neighbours(vxki_cloud *cloud)
{
    for (int p = 0; p < cloud->count; p++) {
        vxki_neighbour nearest[1 + VXKI_NEIGHBOURS]; /* The first is the point itself. */
        vxki_tree_nearest(&cloud->tree, cloud->points[p].at, INFINITY, 1 + VXKI_NEIGHBOURS,
                          nearest);
        memcpy(cloud->neighbours[p], nearest + 1, sizeof cloud->neighbours[p]);
    }
}

static void add_constellations(vxki_cloud *cloud, int point, int choice)
{
    vxki_tree *tree = &cloud->descriptors;
    vxki_point axes[3];
    for (int far = 2; far < choice && cloud->neighbours[point][far].index >= 0; far++)
        for (int middle = 1; middle < far; middle++)
            for (int near = 0; near < middle; near++) {
                vxki_constellation *added = &cloud->constellations[tree->count];
                vxki_tree_entry *entry = &tree->entries[tree->count];
                *added =
                    (vxki_constellation){point, {(uint8_t)near, (uint8_t)middle, (uint8_t)far}};
                if (vxki_describe_constellation(cloud, added, axes, entry->at))
                    entry->index = tree->count++;
            }
}

vxk_status vxki_cloud_make(const vxki_point *points, int count, vxki_cloud *cloud)
{
    vxk_status st = VXK_OK;
    const int choice = choice_for(count);
    const int each = choice * (choice - 1) * (choice - 2) / 6;
    *cloud = (vxki_cloud){.points = points,
                          .count = count,
                          .tree = {.count = count, .axes = 3},
                          .descriptors = {.axes = VXKI_DESCRIPTOR, .slack = DESCRIPTOR_SLACK}};
    VXKI_NEW(cloud->tree.entries, count);
    VXKI_NEW(cloud->neighbours, count);
    VXKI_NEW(cloud->constellations, (size_t)count * (size_t)each);
    VXKI_NEW(cloud->descriptors.entries, (size_t)count * (size_t)each);
    for (int p = 0; p < count; p++) {
        memcpy(cloud->tree.entries[p].at, points[p].at, sizeof points->at);
        cloud->tree.entries[p].index = p;
    }
    vxki_tree_arrange(&cloud->tree);
    list_neighbours(cloud);
    for (int p = 0; p < count; p++)
        add_constellations(cloud, p, choice);
    vxki_tree_arrange(&cloud->descriptors);
done:
    return st;
}

void vxki_cloud_release(vxki_cloud *cloud)
{
    free(cloud->tree.entries);
    free(cloud->neighbours);
    free(cloud->constellations);
    free(cloud->descriptors.entries);
    *cloud = (vxki_cloud){0};
}
