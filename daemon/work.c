#include "daemon/work.h"

#include "protocol/id_table.h"

#define NEWS_AT_ONCE 256

void work_collect(struct engine *engine)
{
    struct job_news news[NEWS_AT_ONCE];
    for (size_t count = NEWS_AT_ONCE; count == NEWS_AT_ONCE;) {
        count = scheduler_collect(&engine->scheduler, news, NEWS_AT_ONCE);
        for (size_t i = 0; i < count; i++) {
            struct work *work = CONTAINER_OF(news[i].job, struct work, job);
            work->on_news(work, &news[i]);
        }
    }
}
