/* The voxkern command: finds the subcommand, parses its flags and runs it. */
#include "command.h"
#include "guard.h"
#include "inputs/choices.h"
#include "messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define X(name) extern const command command_##name;
#include "commands.inc"
#undef X

static struct {
    char name[32];
    const command *command;
} commands[] = {
#define X(name) {#name, &command_##name},
#include "commands.inc"
#undef X
    {"", NULL}};

static const char *running = ""; /* The name of the command, for messages. */
static char *backend_flag, *device_flag;

static struct poptOption no_options[] = {POPT_TABLEEND};
static struct poptOption device_options[] = {
    {"backend", 0, POPT_ARG_STRING, &backend_flag, 0, "auto, opencl or cuda (default: VXK_BACKEND)",
     "NAME"},
    {"device", 0, POPT_ARG_STRING, &device_flag, 0,
     "an index from `voxkern devices`, part of a name, gpu or cpu (default: VXK_DEVICE)", "WHICH"},
    POPT_TABLEEND};

static VXK_PRINTF(1, 0) void print_usage_error(const char *format, va_list args)
{
    fputs("voxkern: ", stderr);
    vfprintf(stderr, format, args);
    fprintf(stderr, "\nSee `voxkern %s%s--help`.\n", running, *running ? " " : "");
}

int tool_usage_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_usage_error(format, args);
    va_end(args);
    return EXIT_USAGE;
}

bool tool_refuse(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_usage_error(format, args);
    va_end(args);
    return false;
}

int tool_exit_status(vxk_status st)
{
    if (st == VXK_OK)
        return EXIT_SUCCESS;
    tool_print_error(vxk_last_error());
    return EXIT_FAILURE;
}

/* The position of --backend among auto, opencl and cuda. -1 comes to VXK_BACKEND_DEFAULT. */
static int32_t backend_choice = -1;

vxk_status tool_open_with(vxk_context_opts opts, vxk_context **ctx)
{
    opts.struct_size = sizeof opts;
    if (opts.backend == VXK_BACKEND_DEFAULT)
        opts.backend = VXK_BACKEND_AUTO + backend_choice;
    if (!opts.device)
        opts.device = device_flag;
    return vxk_context_create(&opts, ctx);
}

vxk_status tool_open(vxk_context **ctx)
{
    return tool_open_with((vxk_context_opts){0}, ctx);
}

bool tool_backend_is_named(void)
{
    const char *name = backend_flag ? backend_flag : getenv("VXK_BACKEND");
    return name && *name && strcasecmp(name, "auto") != 0;
}

static void print_overview(FILE *out)
{
    fputs("Usage: voxkern COMMAND [OPTION...] OPERAND...\n"
          "Image kernels on any GPU or CPU, through OpenCL or CUDA.\n\nCommands:\n",
          out);
    for (int i = 0; commands[i].command; i++)
        fprintf(out, "  %-12s %s\n", commands[i].name, commands[i].command->summary);
    fputs("\n`voxkern COMMAND --help` describes one, and `voxkern --version` gives the version.\n"
          "VXK_BACKEND and VXK_DEVICE choose the device; VXK_LOG=info says what it does.\n"
          "Exit status: 0 success, 1 failure, 2 usage error, 3 doubtful result.\n",
          out);
}

static int run_guarded(const command *c, const char *const *operands)
{
    int status = EXIT_USAGE;
    const vxk_status st = tool_guard_begin(c, operands);
    if (st != VXK_OK)
        status = tool_exit_status(st);
    else if (tool_choices_begin(c, operands))
        status = c->run(operands);
    tool_choices_end();
    vxk_guard_end();
    return status;
}

/* The second is a copy, since inputs are told apart by the addresses of their paths. */
static int run_on_one_file_twice(const command *c, const char *path)
{
    char *again = strdup(path);
    const char *const both[] = {path, again, NULL};
    const int status = again ? run_guarded(c, both) : tool_usage_error("out of host memory");
    free(again);
    return status;
}

static int run_parsed(const command *c, poptContext parser)
{
    static const char *const none[] = {NULL};
    const char *const *operands = poptGetArgs(parser);
    int count = 0;
    while (operands && operands[count])
        count++;
    const bool stands_alone = count == 1 && c->series_alone && tool_all_frames();
    if (count < c->operand_count && !stands_alone)
        return tool_usage_error("too few operands; the usage is voxkern %s %s", running,
                                c->operands);
    if (operands && count > c->operand_count && !c->more_operands)
        return tool_usage_error("unexpected operand '%s'", operands[c->operand_count]);
    if (!tool_parse_choice("--backend", backend_flag, "auto|opencl|cuda", &backend_choice))
        return EXIT_USAGE;
    if (stands_alone)
        return run_on_one_file_twice(c, operands[0]);
    return run_guarded(c, operands ? operands : none);
}

static int run_command(const command *c, int argc, const char **argv)
{
    int help = 0, status = EXIT_SUCCESS;
    struct poptOption common[] = {{"help", 'h', POPT_ARG_NONE, &help, 0, "show this help", NULL},
                                  POPT_TABLEEND};
    const struct poptOption options[] = {
        {NULL, 0, POPT_ARG_INCLUDE_TABLE, c->options ? c->options : no_options, 0, NULL, NULL},
        {NULL, 0, POPT_ARG_INCLUDE_TABLE, c->series ? tool_all_frames_options : no_options, 0, NULL,
         NULL},
        {NULL, 0, POPT_ARG_INCLUDE_TABLE, c->images ? tool_choice_options : no_options, 0, NULL,
         NULL},
        {NULL, 0, POPT_ARG_INCLUDE_TABLE, c->uses_device ? device_options : no_options, 0, NULL,
         NULL},
        {NULL, 0, POPT_ARG_INCLUDE_TABLE, common, 0, NULL, NULL},
        POPT_TABLEEND};
    char program[64], usage[512];
    snprintf(program, sizeof program, "voxkern %s", running);
    snprintf(usage, sizeof usage, "%s [OPTION...]\n%s.\n", c->operands ? c->operands : "",
             c->summary);
    argv[0] = program;
    poptContext parser = poptGetContext(NULL, argc, argv, options, 0);
    poptSetOtherOptionHelp(parser, usage + strspn(usage, " ")); /* There may be no operands. */

    const int code = poptGetNextOpt(parser);
    if (code < -1) {
        status = tool_usage_error("%s: %s", poptBadOption(parser, 0), poptStrerror(code));
    } else if (help) {
        poptPrintHelp(parser, stdout, 0);
        tool_print_choice_help(c);
        if (c->details)
            printf("\n%s\n", c->details);
    } else {
        status = run_parsed(c, parser);
    }
    poptFreeContext(parser);
    return status;
}

static int dispatch(int argc, const char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (!strcmp(argv[1], "--version")) {
        printf("voxkern %s\n", vxk_version());
        return EXIT_SUCCESS;
    }
    for (int i = 0; commands[i].command; i++)
        if (!strcmp(argv[1], commands[i].name)) {
            running = commands[i].name;
            return run_command(commands[i].command, argc - 1, argv + 1);
        }
    return tool_usage_error("there is no command '%s'", argv[1]);
}

/* The file align_movie.c holds the command align-movie. */
static void hyphenate_names(void)
{
    for (int i = 0; commands[i].command; i++)
        for (char *joint; (joint = strchr(commands[i].name, '_'));)
            *joint = '-';
}

int main(int argc, const char **argv)
{
    hyphenate_names();
    vxk_set_log_handler(VXK_LOG_WARNINGS, tool_print_warning, NULL);
    const int status = dispatch(argc, argv);
    /* A result that did not reach a full disk or a closed pipe is a failure. */
    if (fflush(stdout) || ferror(stdout)) {
        perror("voxkern: standard output");
        return EXIT_FAILURE;
    }
    return status;
}
