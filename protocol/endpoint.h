/* A network address as people write it: HOST:PORT, or [IPV6]:PORT. */
#ifndef PROTOCOL_ENDPOINT_H
#define PROTOCOL_ENDPOINT_H

#include <stdint.h>

#define ENDPOINT_HOST_BYTES 256

struct endpoint {
    char host[ENDPOINT_HOST_BYTES]; /* without brackets; empty for "off" */
    uint16_t port;                  /* 0: any free one */
};

struct endpoint_text {
    char text[ENDPOINT_HOST_BYTES + sizeof "[]:65535"];
};

/* NULL, or what is wrong with the text, such as "has no port". */
const char *endpoint_parse(const char *text, struct endpoint *endpoint);

struct endpoint_text endpoint_format(const struct endpoint *endpoint);

#endif
