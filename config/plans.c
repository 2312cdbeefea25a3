/* The value type of the `plan` key. */
#include <stdlib.h>

#include "config/values.h"
#include "protocol/spec_text.h"

static int parse_plan(const struct key *key, const char *text, struct settings *settings,
                      struct fault *fault)
{
    (void)key;
    struct spec spec;
    struct layout layout;
    if (spec_parse(text, &spec, &layout, fault))
        return fault->code;
    struct spec *plans = reallocarray(settings->plans, settings->plan_count + 1, sizeof *plans);
    if (!plans)
        return fault_no_memory(fault);
    plans[settings->plan_count++] = spec;
    settings->plans = plans;
    return 0;
}

static void print_plans(const struct key *key, const struct settings *settings, FILE *stream)
{
    for (size_t i = 0; i < settings->plan_count; i++) {
        fprintf(stream, "%s = ", key->name);
        spec_print(&settings->plans[i], stream);
        fputc('\n', stream);
    }
}

static void release_plans(const struct key *key, struct settings *settings)
{
    (void)key;
    free(settings->plans);
}

const struct value_type value_plans = { "SPEC", .repeatable = true, .parse = parse_plan,
                                        .print = print_plans, .release = release_plans };
