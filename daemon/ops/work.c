#include "daemon/ops/work.h"

#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

#define NEWS_AT_ONCE 256
#define PREFETCH_AHEAD 4

bool work_collect(struct engine *engine)
{
    struct job_news news[NEWS_AT_ONCE];
    size_t count = scheduler_collect(&engine->scheduler, news, NEWS_AT_ONCE);
    for (size_t i = 0, fetched = 0; i < count; i++) {
        while (fetched < smaller(i + PREFETCH_AHEAD, count))
            job_prefetch(news[fetched++].job);
        struct work *work = CONTAINER_OF(news[i].job, struct work, job);
        work->on_news(work, &news[i]);
    }
    return count == NEWS_AT_ONCE;
}
