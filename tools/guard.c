/* Tells the guard every word of the command line that could be a path. */
#include "guard.h"
#include "inputs/choices.h"

#include <stdlib.h>
#include <string.h>

/* The words of the command line that may be paths. With NULL for `words`, they are only counted. */
typedef struct word_list {
    const char **words;
    size_t count;
} word_list;

static void add_word(word_list *list, const char *word)
{
    if (list->words)
        list->words[list->count] = word;
    list->count++;
}

static void add_words(word_list *list, const char *const *words)
{
    for (; words && *words; words++)
        add_word(list, *words);
}

static void add_flag_values(word_list *list, const struct poptOption *option)
{
    for (; option && (option->longName || option->shortName || option->arg); option++) {
        const unsigned kind = option->argInfo & POPT_ARG_MASK;
        if (kind == POPT_ARG_INCLUDE_TABLE)
            add_flag_values(list, option->arg);
        else if (kind == POPT_ARG_ARGV && option->arg)
            add_words(list, *(const char *const **)option->arg);
        else if (kind == POPT_ARG_STRING && option->arg && *(char **)option->arg)
            add_word(list, *(char **)option->arg);
    }
}

/* The operand that the command's usage line calls `name`, or NULL. */
static const char *find_operand(const command *c, const char *const *operands, const char *name)
{
    const char *word = c->operands;
    for (int i = 0; i < c->operand_count; i++) {
        const size_t length = strcspn(word, " ");
        if (length == strlen(name) && !strncmp(word, name, length))
            return operands[i];
        word += length + strspn(word + length, " ");
    }
    return NULL;
}

vxk_status tool_guard_begin(const command *c, const char *const *operands)
{
    vxk_status st;
    word_list counted = {0};
    add_words(&counted, operands);
    add_flag_values(&counted, c->options);

    word_list list = {.words = calloc(counted.count + 1, sizeof *list.words)};
    if (!list.words) {
        vxk_set_error("out of host memory");
        return VXK_ERR_MEMORY;
    }
    add_words(&list, operands);
    add_flag_values(&list, c->options);
    TRY(vxk_guard_begin(list.words, list.count));

    const char *input = find_operand(c, operands, "IN"), *output = find_operand(c, operands, "OUT");
    if (input && output && !tool_all_frames())
        st = vxk_guard_allow_in_place(input, output);
done:
    free(list.words);
    return st;
}
