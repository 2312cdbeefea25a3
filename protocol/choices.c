#include "protocol/choices.h"

#define TRANSFORM_NAME(id, name, traits) [TRANSFORM_##id] = (name),
#define NAME(id, name, traits) [id] = (name),

const char *const transform_names[TRANSFORM_COUNT] = { FOR_EACH_TRANSFORM(TRANSFORM_NAME) };
const char *const norm_names[NORM_COUNT] = { FOR_EACH_NORM(NAME) };
const char *const orthogonalize_names[ORTHOGONALIZE_COUNT] = { FOR_EACH_ORTHOGONALIZE(NAME) };
const char *const window_names[WINDOW_COUNT] = { FOR_EACH_WINDOW(NAME) };
const char *const mode_names[MODE_COUNT] = { FOR_EACH_MODE(NAME) };
const char *const domain_names[DOMAIN_COUNT] = { FOR_EACH_DOMAIN(NAME) };
const char *const form_names[FORM_COUNT] = { FOR_EACH_FORM(NAME) };
const char *const reduce_names[REDUCE_COUNT] = { FOR_EACH_REDUCE(NAME) };
