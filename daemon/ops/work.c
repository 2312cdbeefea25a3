#include "daemon/ops/work.h"

#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

#define NEWS_AT_ONCE 256
#define PREFETCH_AHEAD 3

/* A finished job lies in its worker's cache, and its memory will soon serve a new one. */
static void prefetch(const struct job *job)
{
    for (size_t at = 0; at < sizeof *job; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)job + at, 1);
}

void work_collect(struct engine *engine)
{
    struct job_news news[NEWS_AT_ONCE];
    for (size_t count = NEWS_AT_ONCE; count == NEWS_AT_ONCE;) {
        count = scheduler_collect(&engine->scheduler, news, NEWS_AT_ONCE);
        for (size_t i = 0; i < count; i++) {
            prefetch(news[smaller(i + PREFETCH_AHEAD, count - 1)].job);
            struct work *work = CONTAINER_OF(news[i].job, struct work, job);
            work->on_news(work, &news[i]);
        }
    }
}
