/* A treap is a search tree by key and a heap by a random priority, which keeps it shallow. */
#include "claims.h"

#include "kernels_cl/primitives/splitmix.h"

/* Higher ones lie nearer the root. A hash of the node's address is as good as a random number. */
static uint64_t priority(const vxki_claim *claim)
{
    return splitmix_scramble((uintptr_t)claim);
}

/* The spaces lie end to end, so ranges in different ones never meet. */
static bool is_below(vxki_address a, vxki_address b)
{
    if (a.space != b.space)
        return (uintptr_t)a.space < (uintptr_t)b.space;
    return a.offset < b.offset;
}

/* Claims for reading may start at the same address, so the nodes' own addresses break ties. */
static bool precedes(const vxki_claim *a, const vxki_claim *b)
{
    if (is_below(b->start, a->start))
        return false;
    return is_below(a->start, b->start) || (uintptr_t)a < (uintptr_t)b;
}

static void update_furthest_end(vxki_claim *node)
{
    node->furthest_end = node->end;
    if (node->left && is_below(node->furthest_end, node->left->furthest_end))
        node->furthest_end = node->left->furthest_end;
    if (node->right && is_below(node->furthest_end, node->right->furthest_end))
        node->furthest_end = node->right->furthest_end;
}

/* Deals a tree's nodes into those that precede `pivot`, and the rest. */
static void split(vxki_claim *tree, const vxki_claim *pivot, vxki_claim **before,
                  vxki_claim **after)
{
    if (!tree) {
        *before = *after = NULL;
        return;
    }
    if (precedes(tree, pivot)) {
        *before = tree;
        split(tree->right, pivot, &tree->right, after);
    } else {
        *after = tree;
        split(tree->left, pivot, before, &tree->left);
    }
    update_furthest_end(tree);
}

/* Every node of `before` precedes every node of `after`. */
static vxki_claim *join(vxki_claim *before, vxki_claim *after)
{
    if (!before || !after)
        return before ? before : after;
    if (priority(before) > priority(after)) {
        before->right = join(before->right, after);
        update_furthest_end(before);
        return before;
    }
    after->left = join(before, after->left);
    update_furthest_end(after);
    return after;
}

void vxki_claims_insert(vxki_claim **claims, vxki_claim *claim)
{
    vxki_claim *before, *after;
    claim->left = claim->right = NULL;
    update_furthest_end(claim);
    split(*claims, claim, &before, &after);
    *claims = join(join(before, claim), after);
}

void vxki_claims_remove(vxki_claim **claims, const vxki_claim *claim)
{
    vxki_claim *root = *claims;
    if (root == claim) {
        *claims = join(root->left, root->right);
        return;
    }
    vxki_claims_remove(precedes(claim, root) ? &root->left : &root->right, claim);
    update_furthest_end(root);
}

bool vxki_claims_overlap(const vxki_claim *claims, const vxki_claim *wanted,
                         const vxki_claim *except)
{
    if (!claims || !is_below(wanted->start, claims->furthest_end))
        return false;
    if (vxki_claims_overlap(claims->left, wanted, except))
        return true;
    if (!is_below(claims->start, wanted->end)) /* So do all on its right. */
        return false;
    if (claims != except && is_below(wanted->start, claims->end))
        return true;
    return vxki_claims_overlap(claims->right, wanted, except);
}
