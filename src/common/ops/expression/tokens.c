#include "tokens.h"

#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* A symbol comes before any that it starts with. */
static const char *const SYMBOLS[] = {"**", "<=", ">=", "==", "!=", "<", ">", "+",
                                      "-",  "*",  "/",  "%",  "(",  ")", ","};

/* What other languages write, which would mean something else here or in NumPy. */
static const struct {
    const char *symbol, *advice;
} FOREIGN[] = {{"^", "for a power, write **"},
               {"//", "write floor(a / b)"},
               {"&", "write 'and'"},
               {"|", "write 'or'"},
               {"~", "write 'not'"},
               {"?", "write where(test, a, b)"},
               {"[", "to take a part, pass a crop"}};

void vxki_token_blame(const vxki_token *token, const char *format, ...)
{
    char fault[256];
    va_list args;
    va_start(args, format);
    vsnprintf(fault, sizeof fault, format, args);
    va_end(args);
    vxk_set_error("vxk_evaluate: column %d: %s", token->column, fault);
}

bool vxki_token_is(const vxki_token *token, const char *word)
{
    return !strncmp(token->start, word, (size_t)token->length) && !word[token->length];
}

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_keyword(const vxki_token *token)
{
    return vxki_token_is(token, "and") || vxki_token_is(token, "or") || vxki_token_is(token, "not");
}

bool vxki_is_name(const char *text)
{
    const size_t length = strspn(text, NAME_CHARACTERS);
    const vxki_token token = {.start = text, .length = (int)VXKI_MIN(length, sizeof "and")};
    return length > 0 && !text[length] && !is_digit(*text) && !is_keyword(&token);
}

static size_t decimal_length(const char *text)
{
    size_t length = strspn(text, DIGITS);
    if (text[length] == '.')
        length += 1 + strspn(text + length + 1, DIGITS);
    if (text[length] == 'e' || text[length] == 'E') {
        const size_t digits = length + 1 + (text[length + 1] == '+' || text[length + 1] == '-');
        if (is_digit(text[digits]))
            length = digits + strspn(text + digits, DIGITS);
    }
    return length;
}

static vxk_status read_number(vxki_token *token)
{
    const size_t length = decimal_length(token->start);
    const size_t attached = strspn(token->start + length, NAME_CHARACTERS ".");
    token->kind = VXKI_TOKEN_NUMBER;
    token->length = (int)(length + attached);
    if (attached)
        return vxki_token_fail(token, "'%.*s' is not a number; write one as in 2, 0.5 or 1e-3",
                               VXKI_MIN(token->length, 40), token->start);
    /* The host program's locale may want a decimal comma. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return vxki_fail(VXK_ERR_MEMORY, "out of host memory for a locale");
    token->number = strtod_l(token->start, NULL, plain);
    freelocale(plain);
    if (isinf(token->number))
        return vxki_token_fail(token, "the number is too large; for an infinity, write inf");
    return VXK_OK;
}

static vxk_status read_symbol(vxki_token *token)
{
    for (size_t i = 0; i < VXKI_COUNT(FOREIGN); i++)
        if (starts_with(token->start, FOREIGN[i].symbol))
            return vxki_token_fail(token, "formulas have no '%s'; %s", FOREIGN[i].symbol,
                                   FOREIGN[i].advice);
    for (size_t i = 0; i < VXKI_COUNT(SYMBOLS); i++)
        if (starts_with(token->start, SYMBOLS[i])) {
            token->kind = VXKI_TOKEN_SYMBOL;
            token->length = (int)strlen(SYMBOLS[i]);
            return VXK_OK;
        }
    const unsigned char byte = (unsigned char)*token->start;
    if (byte < ' ' || byte > '~')
        return vxki_token_fail(token, "byte 0x%02x is not printable ASCII", byte);
    return vxki_token_fail(token, "formulas have no '%c'", byte);
}

vxk_status vxki_token_next(const char *text, vxki_token *token)
{
    const char *start = token->start + token->length;
    start += strspn(start, " \t\r\n");
    *token =
        (vxki_token){.kind = VXKI_TOKEN_END, .start = start, .column = (int)(start - text) + 1};
    if (!*start)
        return VXK_OK;
    if (is_digit(*start) || (*start == '.' && is_digit(start[1])))
        return read_number(token);
    token->length = (int)strspn(start, NAME_CHARACTERS);
    if (!token->length)
        return read_symbol(token);
    token->kind = is_keyword(token) ? VXKI_TOKEN_SYMBOL : VXKI_TOKEN_NAME;
    return VXK_OK;
}
