/* A BigStitcher project, which is BigDataViewer's SpimData XML, as a set of views meets it. */
#ifndef VXKI_IO_VIEWS_PROJECT_H
#define VXKI_IO_VIEWS_PROJECT_H

#include "../xml.h"
#include "views.h"

#ifdef VXKI_HAVE_XML
/* What the project says of one view. */
typedef struct vxki_project_view {
    xmlNode *registration; /* Its chain of transforms. */
    xmlNode *missing;      /* Its entry among the missing views, or NULL. */
    /* From the view's own world to the project's, through the chain. */
    vxk_transform to_project;
    double spacing[3]; /* In millimetres, or 0. */
} vxki_project_view;

typedef struct vxki_project {
    xmlDoc *document;
    xmlNode *root, *sequence;
    vxki_project_view *views; /* One for each of the set. */
    size_t setup_count;
} vxki_project;

/* The first element of this name under `parent`, which may be NULL; and the next one like it. */
xmlNode *vxki_project_child(xmlNode *parent, const char *name);
xmlNode *vxki_project_next(xmlNode *element);

/* The text of an element, or of one of its attributes; "" if there is none. */
const char *vxki_project_text(const xmlNode *element);
const char *vxki_project_attribute(const xmlNode *element, const char *name);

/* Finds each view of the set in `project->document`. */
vxk_status vxki_project_find_views(const char *path, const vxki_view_set *set,
                                   vxki_project *project);

/* Reads the file, and finds the views. Release the project either way. */
vxk_status vxki_project_read(const char *path, const vxki_view_set *set, vxki_project *project);

void vxki_project_release(vxki_project *project);
#endif

#endif
