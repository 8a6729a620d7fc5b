/* Arithmetic and projection on slabs and batches. */
#include "problem.h"

#include <voxkern/arithmetic.h>
#include <voxkern/expression.h>
#include <voxkern/reduce.h>

/* Cuts `whole` into `count` parts, each with its first image. A slab keeps its place in the world,
 * and a batch its stack's detector. */
static vxk_status cut(const vxki_devices *devices, const vxk_image *whole, int64_t count,
                      bool is_volume, vxki_part **parts)
{
    vxk_status st = VXK_OK;
    VXKI_NEW(*parts, count);
    const int64_t length = vxki_size(whole)[2];
    for (int64_t i = 0; i < count; i++) {
        vxki_part *part = *parts + i;
        part->ctx = devices->contexts[i % devices->count];
        part->first = vxki_part_start(i, count, length);
        part->previous = i ? part - 1 : NULL;
        part->next = i + 1 < count ? part + 1 : NULL;

        const int64_t slices = vxki_part_start(i + 1, count, length) - part->first;
        const vxk_image_desc desc = vxki_slab_desc(whole, is_volume ? part->first : 0, slices);
        VXKI_TRY(vxk_image_create(part->ctx, &desc, &part->images[0]));
    }
done:
    return st;
}

vxk_status vxki_parts_create(vxki_problem *p, const vxk_image *src)
{
    vxk_status st;
    const int64_t views = vxki_size(src)[2];
    VXKI_NEW(p->view_numbers, views);
    for (int64_t i = 0; i < views; i++)
        p->view_numbers[i] = i;
    VXKI_TRY(cut(&p->devices, p->dst, p->split.slabs, true, &p->slabs));
    st = cut(&p->devices, src, p->split.batches, false, &p->batches);
done:
    return st;
}

void vxki_parts_release(vxki_problem *p)
{
    vxki_part *const lists[] = {p->slabs, p->batches};
    for (size_t list = 0; list < VXKI_COUNT(lists); list++) {
        for (const vxki_part *part = lists[list]; part; part = part->next)
            for (int i = 0; i < VXKI_PART_IMAGES; i++)
                vxk_image_release(part->images[i]);
        free(lists[list]);
    }
    free(p->view_numbers);
}

vxk_status vxki_parts_add(vxki_part *parts, int place)
{
    vxk_status st = VXK_OK;
    for (vxki_part *part = parts; part && st == VXK_OK; part = part->next)
        st = vxk_image_create_like(part->ctx, part->images[0], VXK_F32, &part->images[place]);
    return st;
}

static vxk_status retire(const vxki_problem *p, const vxki_part *part)
{
    vxk_status st = VXK_OK;
    for (int i = 0; i < VXKI_PART_IMAGES && p->split.evicts && st == VXK_OK; i++)
        if (part->images[i])
            st = vxk_image_evict(part->images[i]);
    return st;
}

vxk_status vxki_parts_visit(const vxki_problem *p, vxki_part *parts, vxki_part_fn visit,
                            void *solver)
{
    vxk_status st = VXK_OK;
    for (vxki_part *part = parts; part; part = part->next) {
        VXKI_TRY(visit(solver, part));
        VXKI_TRY(retire(p, part));
    }
done:
    return st;
}

vxk_status vxki_part_combine(const vxki_part *part, int dst, double a, int x, double b, int y)
{
    const vxk_operand operands[] = {{.name = "a", .number = a},
                                    {.name = "x", .image = part->images[x]},
                                    {.name = "b", .number = b},
                                    {.name = "y", .image = part->images[y]}};
    return vxk_evaluate(part->ctx, part->images[dst], "a * x + b * y", operands,
                        VXKI_COUNT(operands));
}

vxk_status vxki_part_dot(const vxki_part *part, int x, int y, double *sum)
{
    double own = 0;
    const vxk_status st = vxk_dot(part->ctx, part->images[x], part->images[y], NULL, &own);
    *sum += own;
    return st;
}

typedef struct weighing {
    int dst, src;
} weighing;

static vxk_status weigh(void *places, vxki_part *batch)
{
    const weighing *w = places;
    return vxk_multiply(batch->ctx, batch->images[w->dst], batch->images[w->src],
                        batch->images[VXKI_ROOT_WEIGHTS]);
}

/* A sweep projects between every slab and every batch. In each round a device takes one slab, and
 * the batches go round the devices in steps, so that all of them work at once. */
typedef struct sweep {
    const vxki_problem *problem;
    int volume, stack;
    bool forward;
    bool *has_sum; /* For each part that is written. */
} sweep;

/* The batch of the round's device `d`, of `devices`. */
static int64_t batch_at(const sweep *s, int64_t step, int64_t d, int64_t devices)
{
    const int64_t batches = s->problem->split.batches;
    return (step + vxki_part_start(d, devices, batches)) % batches;
}

static vxk_status project_pair(const sweep *s, int64_t slab_number, int64_t batch_number)
{
    const vxki_part *slab = &s->problem->slabs[slab_number];
    const vxki_part *batch = &s->problem->batches[batch_number];
    bool *has_sum = &s->has_sum[s->forward ? batch_number : slab_number];
    const vxk_project_opts opts = {.struct_size = sizeof opts,
                                   .accumulate = *has_sum,
                                   .views = s->problem->view_numbers + batch->first,
                                   .edge = VXK_EDGE_PADDED};
    *has_sum = true;
    vxk_image *volume = slab->images[s->volume], *stack = batch->images[s->stack];
    const vxk_scan *scan = s->problem->cone.scan;
    return s->forward ? vxk_forward_project(slab->ctx, stack, volume, scan, &opts)
                      : vxk_forward_project_adjoint(slab->ctx, volume, stack, scan, &opts);
}

/* A step's batches are evicted only once the next step is queued, so that no device waits. */
static vxk_status sweep_round(const sweep *s, int64_t first_slab, int64_t devices)
{
    vxk_status st = VXK_OK;
    const vxki_problem *p = s->problem;
    for (int64_t step = 0; step <= p->split.batches; step++) {
        for (int64_t d = 0; d < devices && step < p->split.batches; d++)
            VXKI_TRY(project_pair(s, first_slab + d, batch_at(s, step, d, devices)));
        for (int64_t d = 0; d < devices && step > 0; d++)
            VXKI_TRY(retire(p, &p->batches[batch_at(s, step - 1, d, devices)]));
    }
    for (int64_t d = 0; d < devices; d++)
        VXKI_TRY(retire(p, &p->slabs[first_slab + d]));
done:
    return st;
}

static vxk_status run_sweep(sweep s)
{
    vxk_status st = VXK_OK;
    const int64_t slabs = s.problem->split.slabs, devices = s.problem->devices.count;
    VXKI_NEW(s.has_sum, s.forward ? s.problem->split.batches : slabs);
    for (int64_t first = 0; first < slabs; first += devices)
        VXKI_TRY(sweep_round(&s, first, VXKI_MIN(devices, slabs - first)));
done:
    free(s.has_sum);
    return st;
}

vxk_status vxki_problem_project(const vxki_problem *p, int stack, int volume)
{
    const vxk_status st =
        run_sweep((sweep){.problem = p, .volume = volume, .stack = stack, .forward = true});
    if (st != VXK_OK || !p->opts.weights)
        return st;
    return vxki_parts_visit(p, p->batches, weigh, &(weighing){.dst = stack, .src = stack});
}

vxk_status vxki_problem_adjoint(const vxki_problem *p, int volume, int stack, int scratch)
{
    vxk_status st;
    if (p->opts.weights) {
        VXKI_TRY(vxki_parts_visit(p, p->batches, weigh, &(weighing){.dst = scratch, .src = stack}));
        stack = scratch;
    }
    st = run_sweep((sweep){.problem = p, .volume = volume, .stack = stack});
done:
    return st;
}
