/* What the readers and writers of XML files share. The thread must be in the C locale. */
#ifndef VXKI_IO_XML_H
#define VXKI_IO_XML_H

#ifdef VXKI_HAVE_XML
#include "imports/xml.h"
#include "support.h"

/* Loads libxml2, and parses what vxki_read_text() gave. Free `document` either way. */
vxk_status vxki_xml_parse(const char *text, int more_options, xmlDoc **document);

/* In either case. */
bool vxki_xml_is_named(const xmlNode *node, const char *name);

/* Exactly `wanted` numbers from the element's text. */
vxk_status vxki_xml_numbers(const xmlNode *element, size_t wanted, double *values);

/* Appends an element, whose `text` may be NULL. Returns NULL without a parent, or memory. */
xmlNode *vxki_xml_add(xmlNode *parent, const char *name, const char *text);

/* Writes the document, indented. NULL stands for one that memory did not suffice for. */
vxk_status vxki_xml_write(const char *path, xmlDoc *document);
#endif

#endif
