/* The grammar and its errors. The steps are written back in prefix form, with no device. */
#include "common/ops/expression/formula.h"
#include "support/harness.h"

#include <ctype.h>

static vxki_parsed_formula formula;

/* The parser never follows an operand's image. */
#define AN_IMAGE ((const vxk_image *)&formula)

static const vxk_operand OPERANDS[] = {{.name = "a", .image = AN_IMAGE},
                                       {.name = "b", .image = AN_IMAGE},
                                       {.name = "k_2", .number = 2},
                                       {.name = "inf", .number = 9},
                                       {.name = "twin"},
                                       {.name = "twin"}};

static vxk_status parse(const char *text)
{
    return vxki_formula_parse(text, OPERANDS, VXKI_COUNT(OPERANDS), &formula);
}

static void put_step(FILE *out, int number)
{
    const vxki_step *step = &formula.steps[number];
    if (step->operand) {
        fputs(step->operand->name, out);
    } else if (step->kind == VXKI_STEP_NUMBER) {
        fprintf(out, "%g", step->number);
    } else {
        for (const char *c = step->operation + strlen("OP_"); *c; c++)
            fputc(tolower((unsigned char)*c), out);
        for (int i = 0; i < step->input_count; i++) {
            fputc(i ? ',' : '(', out);
            put_step(out, step->inputs[i]);
        }
        fputc(')', out);
    }
}

START_TEST(operators_bind_as_in_python)
{
    static const char *const cases[][2] = {
        {"a - b - 1", "subtract(subtract(a,b),1)"},
        {"a+b*k_2%3/4", "add(a,divide(remainder(multiply(b,k_2),3),4))"},
        {"-a ** b ** -3 * +b", "multiply(negate(power(a,power(b,negate(3)))),b)"},
        {"a**2 + a**k_2 + 2**(2)", "add(add(square(a),power(a,k_2)),square(2))"},
        {"not a < 1 or b >= 2 and not not a", "or(not(less(a,1)),and(at_least(b,2),not(not(a))))"},
        {"(a == b) != (a <= b + 1)", "unequal(equal(a,b),at_most(a,add(b,1)))"},
        {"\twhere(a > .5, 1.e2,\r\n min(2E-1, 007.)) ", "where(greater(a,0.5),100,min(0.2,7))"},
        {"pi + inf + nan", "add(add(3.14159,inf),nan)"},
        {"((a))", "a"}};
    for (size_t c = 0; c < VXKI_COUNT(cases); c++) {
        char got[200];
        assert_ok(parse(cases[c][0]));
        FILE *out = fmemopen(got, sizeof got, "w");
        put_step(out, formula.result);
        fclose(out);
        ck_assert_str_eq(got, cases[c][1]);
    }
    assert_ok(parse("inf"));
    ck_assert_double_eq(formula.steps[formula.result].number, 9);
}
END_TEST

START_TEST(errors_name_their_column)
{
    static const char *const cases[][2] = {
        {"", "column 1: the formula ends"},
        {"a +", "column 4: the formula ends"},
        {"a; } __kernel void other() {", "column 2: formulas have no ';'"},
        {"a /* b */", "column 4: expected a number, a name or '(', but found '*'"},
        {"a b", "column 3: expected an operator, but found 'b'"},
        {"(a", "column 3: the formula ends where an operator or ')' should follow"},
        {"a)", "column 2: expected an operator"},
        {"a + c", "column 5: no operand is named c"},
        {"a + twin", "column 5: two operands are named twin"},
        {"1 + cbrt(a)", "column 5: no function is named cbrt; use one of abs, sign"},
        {"2 * min(a)", "column 5: min takes 2 arguments, but is given 1"},
        {"sqrt(a, b, a, b)", "column 1: sqrt takes 1 argument, but is given 4"},
        {"sqrt()", "column 6: expected a number"},
        {"0 < a < 1", "column 7: comparisons do not chain"},
        {"a * not b", "column 5: expected a number"},
        {"a ^ 2", "column 3: formulas have no '^'; for a power, write **"},
        {"a // 2", "column 3: formulas have no '//'"},
        {"a && b", "column 3: formulas have no '&'; write 'and'"},
        {"a = b", "column 3: formulas have no '='"},
        {"2a", "column 1: '2a' is not a number"},
        {"0x10", "column 1: '0x10' is not a number"},
        {"1.5.2", "column 1: '1.5.2' is not a number"},
        {"1e+", "column 1: '1e' is not a number"},
        {"a * 1e999", "column 5: the number is too large"},
        {"a \xe2\x88\x92 b", "column 3: byte 0xe2 is not printable ASCII"}};
    for (size_t c = 0; c < VXKI_COUNT(cases); c++)
        assert_fails(parse(cases[c][0]), VXK_ERR_ARG, cases[c][1]);
    assert_fails(parse(NULL), VXK_ERR_ARG, "the formula is NULL");
    assert_fails(vxki_formula_parse("1", NULL, 1, &formula), VXK_ERR_ARG, "operands is NULL");
    static const char *const names[] = {NULL, "", "2a", "a b", "not", "a);"};
    for (size_t n = 0; n < VXKI_COUNT(names); n++)
        assert_fails(vxki_formula_parse("1", &(vxk_operand){.name = names[n]}, 1, &formula),
                     VXK_ERR_ARG, "operand 0 is named");
    assert_ok(vxki_formula_parse("order", &(vxk_operand){.name = "order"}, 1, &formula));
}
END_TEST

/* Parses `count` times `before`, then "a", then `count` times `after`. */
static vxk_status parse_repeated(const char *before, const char *after, int count)
{
    char text[4 * VXK_MAX_FORMULA_LENGTH], *end = text;
    for (int i = 0; i < count; i++)
        end = stpcpy(end, before);
    end = stpcpy(end, "a");
    for (int i = 0; i < count; i++)
        end = stpcpy(end, after);
    return parse(text);
}

START_TEST(the_limits_are_as_stated)
{
    static const char *const nestings[][2] = {
        {"(", ")"}, {"abs(", ")"}, {"-", ""}, {"not ", ""}, {"", "**b"}};
    for (size_t n = 0; n < VXKI_COUNT(nestings); n++) {
        assert_ok(parse_repeated(nestings[n][0], nestings[n][1], VXK_MAX_FORMULA_DEPTH));
        assert_fails(parse_repeated(nestings[n][0], nestings[n][1], VXK_MAX_FORMULA_DEPTH + 1),
                     VXK_ERR_ARG, "nests more than 32 deep");
    }
    assert_ok(parse_repeated(" ", "", VXK_MAX_FORMULA_LENGTH - 1));
    assert_ok(parse_repeated("", "+a", VXK_MAX_FORMULA_LENGTH / 2 - 1));
    assert_fails(parse_repeated(" ", "", VXK_MAX_FORMULA_LENGTH), VXK_ERR_ARG,
                 "column 1025: the formula has more than 1024 characters");
    assert_ok(parse_repeated("", "+1", VXK_MAX_FORMULA_NUMBERS));
    assert_fails(parse_repeated("", "+1", VXK_MAX_FORMULA_NUMBERS + 1), VXK_ERR_ARG,
                 "column 67: the formula has more than 32 numbers");

    static const char *const names[] = {"a", "b", "c", "d", "e", "f", "g",
                                        "h", "i", "j", "k", "l", "m"};
    vxk_operand images[VXKI_COUNT(names)];
    for (size_t i = 0; i < VXKI_COUNT(names); i++)
        images[i] = (vxk_operand){.name = names[i], .image = AN_IMAGE};
    assert_fails(
        vxki_formula_parse("a+b+c+d+e+f+g+h+i+j+k+l+m", images, VXKI_COUNT(images), &formula),
        VXK_ERR_ARG, "column 25: the formula has more than 12 images");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, operators_bind_as_in_python);
    tcase_add_test(tc, errors_name_their_column);
    tcase_add_test(tc, the_limits_are_as_stated);
}
