/* Parses a formula by precedence climbing. docs/expressions.md gives the grammar. */
#include "formula.h"

#include "tokens.h"

#include <math.h>

/* From the loosest binding to the tightest, as in Python. */
typedef enum precedence {
    BINDS_AS_OR,
    BINDS_AS_AND,
    BINDS_AS_NOT,
    BINDS_AS_COMPARISON,
    BINDS_AS_SUM,
    BINDS_AS_PRODUCT,
    BINDS_AS_SIGN,
    BINDS_AS_POWER
} precedence;

static const struct infix {
    const char *symbol, *operation;
    precedence binds;
} INFIXES[] = {{"or", "OP_OR", BINDS_AS_OR},
               {"and", "OP_AND", BINDS_AS_AND},
               {"<", "OP_LESS", BINDS_AS_COMPARISON},
               {"<=", "OP_AT_MOST", BINDS_AS_COMPARISON},
               {">", "OP_GREATER", BINDS_AS_COMPARISON},
               {">=", "OP_AT_LEAST", BINDS_AS_COMPARISON},
               {"==", "OP_EQUAL", BINDS_AS_COMPARISON},
               {"!=", "OP_UNEQUAL", BINDS_AS_COMPARISON},
               {"+", "OP_ADD", BINDS_AS_SUM},
               {"-", "OP_SUBTRACT", BINDS_AS_SUM},
               {"*", "OP_MULTIPLY", BINDS_AS_PRODUCT},
               {"/", "OP_DIVIDE", BINDS_AS_PRODUCT},
               {"%", "OP_REMAINDER", BINDS_AS_PRODUCT},
               {"**", "OP_POWER", BINDS_AS_POWER}};

static const struct function {
    const char *name, *operation;
    int input_count;
} FUNCTIONS[] = {{"abs", "OP_ABS", 1},           {"sign", "OP_SIGN", 1},   {"floor", "OP_FLOOR", 1},
                 {"ceil", "OP_CEIL", 1},         {"round", "OP_ROUND", 1}, {"sqrt", "OP_SQRT", 1},
                 {"exp", "OP_EXP", 1},           {"log", "OP_LOG", 1},     {"log2", "OP_LOG2", 1},
                 {"log10", "OP_LOG10", 1},       {"sin", "OP_SIN", 1},     {"cos", "OP_COS", 1},
                 {"tan", "OP_TAN", 1},           {"asin", "OP_ASIN", 1},   {"acos", "OP_ACOS", 1},
                 {"atan", "OP_ATAN", 1},         {"tanh", "OP_TANH", 1},   {"isnan", "OP_ISNAN", 1},
                 {"isfinite", "OP_ISFINITE", 1}, {"min", "OP_MIN", 2},     {"max", "OP_MAX", 2},
                 {"atan2", "OP_ATAN2", 2},       {"hypot", "OP_HYPOT", 2}, {"clamp", "OP_CLAMP", 3},
                 {"where", "OP_WHERE", 3}};

static const struct constant {
    const char *name;
    double value;
} CONSTANTS[] = {{"pi", VXKI_PI}, {"inf", INFINITY}, {"nan", NAN}};

typedef struct parser {
    const char *text;
    const vxk_operand *operands;
    size_t operand_count;
    vxki_token token; /* The next one to be used. */
    int depth, image_count, number_count;
    vxki_parsed_formula *formula;
} parser;

/* For "%.*s" in a message, which has no room for a long name. */
#define QUOTED(token) VXKI_MIN((token)->length, 40), (token)->start

static vxk_status parse_from(parser *p, precedence loosest, int *step);

static vxk_status advance(parser *p)
{
    return vxki_token_next(p->text, &p->token);
}

static vxk_status fail_expecting(const parser *p, const char *expected)
{
    if (p->token.kind == VXKI_TOKEN_END)
        return vxki_token_fail(&p->token, "the formula ends where %s should follow", expected);
    return vxki_token_fail(&p->token, "expected %s, but found '%.*s'", expected, QUOTED(&p->token));
}

static vxk_status close_bracket(parser *p)
{
    return vxki_token_is(&p->token, ")") ? advance(p) : fail_expecting(p, "an operator or ')'");
}

static int add_step(parser *p, vxki_step step)
{
    p->formula->steps[p->formula->step_count] = step;
    return p->formula->step_count++;
}

static int add_operation(parser *p, const char *operation, const int *inputs, int count)
{
    vxki_step step = {.kind = VXKI_STEP_OPERATION, .operation = operation, .input_count = count};
    memcpy(step.inputs, inputs, (size_t)count * sizeof *inputs);
    return add_step(p, step);
}

static vxk_status add_number(parser *p, const vxki_token *token, const vxk_operand *operand,
                             double number, int *step)
{
    if (++p->number_count > VXK_MAX_FORMULA_NUMBERS)
        return vxki_token_fail(token, "the formula has more than %d numbers, which is the limit",
                               VXK_MAX_FORMULA_NUMBERS);
    *step =
        add_step(p, (vxki_step){.kind = VXKI_STEP_NUMBER, .operand = operand, .number = number});
    return VXK_OK;
}

static vxk_status add_operand(parser *p, const vxki_token *name, const vxk_operand *operand,
                              int *step)
{
    for (*step = 0; *step < p->formula->step_count; ++*step)
        if (p->formula->steps[*step].operand == operand)
            return VXK_OK;
    if (!operand->image)
        return add_number(p, name, operand, operand->number, step);
    if (++p->image_count > VXK_MAX_FORMULA_IMAGES)
        return vxki_token_fail(name, "the formula has more than %d images, which is the limit",
                               VXK_MAX_FORMULA_IMAGES);
    *step = add_step(p, (vxki_step){.kind = VXKI_STEP_IMAGE, .operand = operand});
    return VXK_OK;
}

static vxk_status add_named(parser *p, const vxki_token *name, int *step)
{
    const vxk_operand *found = NULL;
    for (size_t i = 0; i < p->operand_count; i++) {
        if (!vxki_token_is(name, p->operands[i].name))
            continue;
        if (found)
            return vxki_token_fail(name, "two operands are named %.*s", QUOTED(name));
        found = &p->operands[i];
    }
    if (found)
        return add_operand(p, name, found, step);
    for (size_t i = 0; i < VXKI_COUNT(CONSTANTS); i++)
        if (vxki_token_is(name, CONSTANTS[i].name))
            return add_number(p, name, NULL, CONSTANTS[i].value, step);
    return vxki_token_fail(name, "no operand is named %.*s", QUOTED(name));
}

/* parse_from(), one level deeper. */
static vxk_status parse_nested(parser *p, precedence loosest, int *step)
{
    if (p->depth == VXK_MAX_FORMULA_DEPTH)
        return vxki_token_fail(&p->token, "the formula nests more than %d deep, which is the limit",
                               VXK_MAX_FORMULA_DEPTH);
    p->depth++;
    vxk_status st = advance(p); /* Past the bracket, comma or operator that opens the level. */
    if (st == VXK_OK)
        st = parse_from(p, loosest, step);
    p->depth--;
    return st;
}

static vxk_status fail_unknown_function(const vxki_token *name)
{
    vxki_token_blame(name, "no function is named %.*s; use one of", QUOTED(name));
    for (size_t i = 0; i < VXKI_COUNT(FUNCTIONS); i++)
        vxk_set_error("%s%s %s", vxk_last_error(), i ? "," : "", FUNCTIONS[i].name);
    return VXK_ERR_ARG;
}

/* The next token is the opening bracket. */
static vxk_status parse_call(parser *p, const vxki_token *name, int *step)
{
    vxk_status st;
    const struct function *function = NULL;
    for (size_t i = 0; i < VXKI_COUNT(FUNCTIONS); i++)
        if (vxki_token_is(name, FUNCTIONS[i].name))
            function = &FUNCTIONS[i];
    if (!function)
        return fail_unknown_function(name);

    int inputs[VXKI_MOST_STEP_INPUTS] = {0}, count = 0;
    do {
        int input = 0;
        VXKI_TRY(parse_nested(p, BINDS_AS_OR, &input));
        if (count < VXKI_MOST_STEP_INPUTS)
            inputs[count] = input;
        count++;
    } while (vxki_token_is(&p->token, ","));
    VXKI_TRY(close_bracket(p));
    if (count != function->input_count)
        return vxki_token_fail(name, "%s takes %d argument%s, but is given %d", function->name,
                               function->input_count, function->input_count == 1 ? "" : "s", count);
    *step = add_operation(p, function->operation, inputs, count);
done:
    return st;
}

static vxk_status parse_prefixed(parser *p, const char *operation, precedence binds, int *step)
{
    const vxk_status st = parse_nested(p, binds, step);
    if (st == VXK_OK)
        *step = add_operation(p, operation, step, 1);
    return st;
}

static vxk_status parse_term(parser *p, precedence loosest, int *step)
{
    vxk_status st;
    const vxki_token first = p->token;
    if (vxki_token_is(&first, "not") && loosest <= BINDS_AS_NOT)
        return parse_prefixed(p, "OP_NOT", BINDS_AS_NOT, step);
    if (vxki_token_is(&first, "-"))
        return parse_prefixed(p, "OP_NEGATE", BINDS_AS_SIGN, step);
    if (vxki_token_is(&first, "+"))
        return parse_nested(p, BINDS_AS_SIGN, step);
    if (vxki_token_is(&first, "(")) {
        VXKI_TRY(parse_nested(p, BINDS_AS_OR, step));
        return close_bracket(p);
    }
    if (first.kind != VXKI_TOKEN_NUMBER && first.kind != VXKI_TOKEN_NAME)
        return fail_expecting(p, "a number, a name or '('");
    VXKI_TRY(advance(p));
    if (first.kind == VXKI_TOKEN_NUMBER)
        st = add_number(p, &first, NULL, first.number, step);
    else if (vxki_token_is(&p->token, "("))
        st = parse_call(p, &first, step);
    else
        st = add_named(p, &first, step);
done:
    return st;
}

/* A power of 2 in the text becomes a product, which is exact and many times faster. */
static int add_power(parser *p, const char *operation, const int inputs[2])
{
    const vxki_step *exponent = &p->formula->steps[inputs[1]];
    if (exponent->kind != VXKI_STEP_NUMBER || exponent->operand || exponent->number != 2)
        return add_operation(p, operation, inputs, 2);
    p->formula->step_count--; /* The 2, which was the last step. */
    p->number_count--;
    return add_operation(p, "OP_SQUARE", inputs, 1);
}

static const struct infix *next_infix(const parser *p)
{
    for (size_t i = 0; i < VXKI_COUNT(INFIXES); i++)
        if (vxki_token_is(&p->token, INFIXES[i].symbol))
            return &INFIXES[i];
    return NULL;
}

/* A term, and all the operators after it that bind no more loosely than `loosest`. */
static vxk_status parse_from(parser *p, precedence loosest, int *step)
{
    vxk_status st;
    bool compared = false;
    VXKI_TRY(parse_term(p, loosest, step));
    for (const struct infix *infix; (infix = next_infix(p)) && infix->binds >= loosest;) {
        if (infix->binds == BINDS_AS_COMPARISON && compared)
            return vxki_token_fail(&p->token, "comparisons do not chain; join them with 'and'");
        compared = infix->binds == BINDS_AS_COMPARISON;
        int inputs[2] = {*step};
        if (infix->binds == BINDS_AS_POWER) { /* It groups from the right, and takes a sign. */
            VXKI_TRY(parse_nested(p, BINDS_AS_SIGN, &inputs[1]));
            *step = add_power(p, infix->operation, inputs);
        } else {
            VXKI_TRY(advance(p));
            VXKI_TRY(parse_from(p, infix->binds + 1, &inputs[1]));
            *step = add_operation(p, infix->operation, inputs, 2);
        }
    }
done:
    return st;
}

static vxk_status check_operands(const vxk_operand *operands, size_t count)
{
    if (count && !operands)
        return vxki_fail(VXK_ERR_ARG, "vxk_evaluate: operands is NULL, but count is %zu", count);
    for (size_t i = 0; i < count; i++)
        if (!operands[i].name || !vxki_is_name(operands[i].name))
            return vxki_fail(
                VXK_ERR_ARG,
                "vxk_evaluate: operand %zu is named '%.40s'; use ASCII letters, digits "
                "and underscores, with no digit first, and not 'and', 'or' or 'not'",
                i, operands[i].name ? operands[i].name : "");
    return VXK_OK;
}

vxk_status vxki_formula_parse(const char *text, const vxk_operand *operands, size_t count,
                              vxki_parsed_formula *formula)
{
    vxk_status st;
    parser p = {.text = text,
                .operands = operands,
                .operand_count = count,
                .token = {.start = text},
                .formula = formula};
    formula->step_count = 0;
    VXKI_REQUIRE(text, VXK_ERR_ARG, "vxk_evaluate: the formula is NULL");
    if (strnlen(text, VXK_MAX_FORMULA_LENGTH + 1) > VXK_MAX_FORMULA_LENGTH)
        return vxki_token_fail(&(vxki_token){.column = VXK_MAX_FORMULA_LENGTH + 1},
                               "the formula has more than %d characters, which is the limit",
                               VXK_MAX_FORMULA_LENGTH);
    VXKI_TRY(check_operands(operands, count));
    VXKI_TRY(advance(&p));
    VXKI_TRY(parse_from(&p, BINDS_AS_OR, &formula->result));
    if (p.token.kind != VXKI_TOKEN_END)
        st = fail_expecting(&p, "an operator");
done:
    return st;
}
