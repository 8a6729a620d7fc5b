#include "xml.h"
#include "text.h"

#include <pthread.h>
#include <stdio.h>
#include <strings.h>

#ifdef VXKI_HAVE_XML
vxk_status vxki_xml_parse(const char *text, int more_options, xmlDoc **document)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    vxk_status st;
    VXKI_TRY(vxki_import(&vxki_xml_library));
    pthread_once(&once, xmlInitParser);
    int options = XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING | XML_PARSE_NOCDATA |
                  XML_PARSE_BIG_LINES | more_options;
    /* UTF-16 is decoded by now, whatever the file declares. Other encodings are left to libxml2. */
    if (xmlCheckUTF8((const xmlChar *)text))
        options |= XML_PARSE_IGNORE_ENC;
    *document = xmlReadDoc((const xmlChar *)text, NULL, NULL, options);
    const xmlError *error = xmlGetLastError();
    VXKI_REQUIRE(*document && xmlDocGetRootElement(*document), VXK_ERR_FORMAT,
                 "it is not well-formed XML, at line %d", error ? error->line : 1);
done:
    return st;
}

bool vxki_xml_is_named(const xmlNode *node, const char *name)
{
    return !strcasecmp((const char *)node->name, name);
}

/* Entities stay unexpanded, so a file can neither name another nor swell. */
vxk_status vxki_xml_numbers(const xmlNode *element, size_t wanted, double *values)
{
    vxk_status st = VXK_OK;
    size_t found = 0, more;
    char where[96];
    snprintf(where, sizeof where, "%.40s on line %ld", element->name, xmlGetLineNo(element));
    for (const xmlNode *node = element->children; node; node = node->next)
        if (node->type == XML_TEXT_NODE) {
            VXKI_TRY(vxki_parse_numbers(where, (const char *)node->content, wanted - found,
                                        values + found, &more));
            found += more;
        }
    VXKI_REQUIRE(found == wanted, VXK_ERR_FORMAT, "%s has %zu numbers, but needs %zu", where, found,
                 wanted);
done:
    return st;
}

xmlNode *vxki_xml_add(xmlNode *parent, const char *name, const char *text)
{
    return xmlNewTextChild(parent, NULL, (const xmlChar *)name, (const xmlChar *)text);
}

vxk_status vxki_xml_write(const char *path, xmlDoc *document)
{
    xmlChar *text = NULL;
    int length = 0;
    if (document)
        xmlDocDumpFormatMemoryEnc(document, &text, &length, "UTF-8", 1);
    const vxk_status st =
        text ? vxk_write_file(path, text, (size_t)length)
             : vxki_name_file(vxki_fail(VXK_ERR_MEMORY, "out of host memory"), "write", path);
    xmlFree(text);
    return st;
}
#endif
