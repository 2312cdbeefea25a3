#include "tests/bench/programs/gpu_traces.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/bench/programs/program.h"

static bool names_gpu(const char *text)
{
    return strstr(text, "/dev/nvidia") || strstr(text, "/libcuda") || strstr(text, "/libcufft");
}

static unsigned count_descriptors(void)
{
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        program_fail("/proc/self/fd: %s", strerror(errno));
    unsigned count = 0;
    for (struct dirent *entry = readdir(descriptors); entry; entry = readdir(descriptors)) {
        char target[PATH_MAX] = "";
        if (readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1) > 0)
            count += names_gpu(target);
    }
    closedir(descriptors);
    return count;
}

static unsigned count_mappings(void)
{
    FILE *mappings = fopen("/proc/self/maps", "re");
    if (!mappings)
        program_fail("/proc/self/maps: %s", strerror(errno));
    unsigned count = 0;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, mappings) > 0)
        count += names_gpu(line);
    free(line);
    fclose(mappings);
    return count;
}

unsigned gpu_traces_count(void)
{
    return count_descriptors() + count_mappings();
}
