#include "names.h"

#include <ctype.h>

/* Compares runs of digits of any length by value. */
static int compare_numbers(const char *a, const char *b)
{
    a += strspn(a, "0");
    b += strspn(b, "0");
    const size_t digits = strspn(a, VXKI_DIGITS), other_digits = strspn(b, VXKI_DIGITS);
    if (digits != other_digits)
        return digits < other_digits ? -1 : 1;
    return memcmp(a, b, digits);
}

static int compare(const char *a, const char *b, bool numbers_count)
{
    for (;;) {
        const size_t digits = strspn(a, VXKI_DIGITS), other_digits = strspn(b, VXKI_DIGITS);
        if (digits && other_digits) {
            const int order = numbers_count ? compare_numbers(a, b) : 0;
            if (order)
                return order;
            a += digits;
            b += other_digits;
            continue;
        }
        const int order = tolower((unsigned char)*a) - tolower((unsigned char)*b);
        if (order || !*a)
            return order;
        a++;
        b++;
    }
}

int vxki_compare_naturally(const char *a, const char *b)
{
    const int order = compare(a, b, /*numbers_count=*/true);
    return order ? order : strcmp(a, b);
}

int vxki_compare_patterns(const char *a, const char *b)
{
    return compare(a, b, /*numbers_count=*/false);
}
