/* The roles in which a job or a stream uses arrays that stay with the daemon. */
#ifndef PROTOCOL_RESIDENTS_H
#define PROTOCOL_RESIDENTS_H

enum resident_role { RESIDENT_FILTER, RESIDENT_WINDOW, RESIDENT_TUNING, RESIDENT_ROLES };

/* The key that gives its handle in a request. */
static inline const char *resident_key(enum resident_role role)
{
    static const char *const keys[RESIDENT_ROLES] = { "filter", "window", "tuning" };
    return keys[role];
}

#endif
