#include "protocol/endpoint.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

struct endpoint_text endpoint_format(const struct endpoint *endpoint)
{
    struct endpoint_text result = { "off" };
    bool has_colon = strchr(endpoint->host, ':');
    if (*endpoint->host)
        snprintf(result.text, sizeof result.text, "%s%s%s:%u", has_colon ? "[" : "", endpoint->host,
                 has_colon ? "]" : "", endpoint->port);
    return result;
}

static bool is_name(const char *text)
{
    while (isalnum((unsigned char)*text) || (*text && strchr("-_.", *text)))
        text++;
    return !*text;
}

static bool is_ipv6(const char *host)
{
    char bare[ENDPOINT_HOST_BYTES];
    struct in6_addr address;
    size_t length = strcspn(host, "%"); /* an interface's name may follow */
    snprintf(bare, sizeof bare, "%.*s", (int)length, host);
    return inet_pton(AF_INET6, bare, &address) == 1 &&
           (!host[length] || is_name(host + length + 1));
}

/* The resolver would take "0" for every interface, and "010.0.0.1" for 8.0.0.1. */
static bool is_name_or_ipv4(const char *host)
{
    struct in_addr address;
    bool is_numeric = !host[strspn(host, DIGITS ".")] || inet_aton(host, &address);
    return is_numeric ? inet_pton(AF_INET, host, &address) == 1 : is_name(host);
}

const char *endpoint_parse(const char *text, struct endpoint *endpoint)
{
    *endpoint = (struct endpoint){ 0 };
    const char *colon = strrchr(text, ':');
    if (strchr(text, '/'))
        return "is a URL or a path";
    if (colon == text || *text == '*' || !text[strspn(text, DIGITS)])
        return "has no host";
    if (!colon || !colon[1] || strchr(colon, ']'))
        return "has no port";
    size_t brackets = *text == '[' && colon[-1] == ']';
    size_t length = (size_t)(colon - text) - 2 * brackets;
    if (length >= sizeof endpoint->host)
        return "has too long a host";
    memcpy(endpoint->host, text + brackets, length);
    if (!brackets && strchr(endpoint->host, ':'))
        return "needs brackets around an IPv6 address";
    if (!(brackets ? is_ipv6 : is_name_or_ipv4)(endpoint->host))
        return "has a host that is no name or address";
    unsigned long port = strtoul(colon + 1, NULL, 10);
    if (colon[1 + strspn(colon + 1, DIGITS)] || port > UINT16_MAX)
        return "has a port that is not a number up to 65535";
    endpoint->port = (uint16_t)port;
    for (char *letter = endpoint->host; *letter && *letter != '%'; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return NULL;
}
