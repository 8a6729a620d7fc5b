/* The words of a formula. */
#ifndef VXKI_TOKENS_H
#define VXKI_TOKENS_H

#include "common/base.h"

typedef enum vxki_token_kind {
    VXKI_TOKEN_END,
    VXKI_TOKEN_NUMBER,
    VXKI_TOKEN_NAME,
    VXKI_TOKEN_SYMBOL /* An operator, `and`, `or` and `not` among them; a bracket; or a comma. */
} vxki_token_kind;

typedef struct vxki_token {
    vxki_token_kind kind;
    const char *start;
    int length;
    int column; /* From 1. */
    double number;
} vxki_token;

/* Reads the token of `text` that follows `token`, which starts as {.start = text}. */
vxk_status vxki_token_next(const char *text, vxki_token *token);

bool vxki_token_is(const vxki_token *token, const char *word);

/* Whether a formula could name an operand so. */
bool vxki_is_name(const char *text);

/* Sets the message for a fault at the token's column. */
void vxki_token_blame(const vxki_token *token, const char *format, ...) VXK_PRINTF(2, 3);

#define vxki_token_fail(token, ...) (vxki_token_blame(token, __VA_ARGS__), VXK_ERR_ARG)

#endif
