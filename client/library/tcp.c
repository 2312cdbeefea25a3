#include "client/library/tcp.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/macros.h"

#define SCHEME "tcp://"

/* A silent host is given up after 30 s, whether or not anything is being sent to it. */
static const struct {
    int level, name, value;
} socket_options[] = {
    { IPPROTO_TCP, TCP_NODELAY, 1 },          { SOL_SOCKET, SO_KEEPALIVE, 1 },
    { IPPROTO_TCP, TCP_KEEPIDLE, 15 },        { IPPROTO_TCP, TCP_KEEPINTVL, 5 },
    { IPPROTO_TCP, TCP_USER_TIMEOUT, 30000 },
};

/* Cuts `text` in two. NULL, or what is wrong with it. */
static const char *split(char *text, char **host, char **port)
{
    size_t length = strlen(text);
    if (length > 0 && text[length - 1] == '/')
        text[length - 1] = 0;
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || strchr(colon, ']'))
        return "has no port";
    *colon = 0;
    *port = colon + 1;
    unsigned long number = strtoul(*port, NULL, 10);
    if ((*port)[strspn(*port, "0123456789")] || number == 0 || number > UINT16_MAX)
        return "has a port that is not a number from 1 to 65535";
    bool has_brackets = *text == '[' && colon[-1] == ']';
    if (has_brackets)
        colon[-1] = 0;
    *host = text + has_brackets;
    if (!has_brackets && strchr(*host, ':'))
        return "needs brackets around an IPv6 address";
    return **host ? NULL : "has no host";
}

int tcp_resolve(struct address *address, const char *url, struct fault *fault)
{
    char text[sizeof address->text], *host = NULL, *port = NULL;
    const char *flaw = "is neither a path nor tcp://HOST:PORT";
    /* It may be a token, which must not reach a log. */
    if (strchr(url, '@'))
        return fault_set(fault, FAULT_INVALID,
                         "address: takes no user or token; set FFTD_TOKEN_FILE");
    if (strlen(url) >= sizeof text) {
        flaw = "is too long";
    } else if (strncasecmp(url, SCHEME, strlen(SCHEME)) == 0) {
        memcpy(text, url, strlen(url) + 1);
        memcpy(address->text, url, strlen(url) + 1);
        flaw = split(text + strlen(SCHEME), &host, &port);
    }
    if (flaw)
        return fault_set(fault, FAULT_INVALID, "address: %.280s %s", url, flaw);

    const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    struct addrinfo *found;
    int error = getaddrinfo(host, port, &hints, &found);
    if (error)
        return fault_set(fault, error == EAI_MEMORY ? FAULT_NO_MEMORY : FAULT_UNREACHABLE,
                         "cannot find the host of %s: %s", url, gai_strerror(error));
    for (const struct addrinfo *each = found; each && address->host_count < ADDRESS_MOST_HOSTS;
         each = each->ai_next)
        memcpy(&address->hosts[address->host_count++], each->ai_addr, each->ai_addrlen);
    freeaddrinfo(found);
    address->is_tcp = true;
    return 0;
}

int tcp_connect(int peer, const union host *host, struct fault *fault)
{
    for (size_t i = 0; i < COUNT_OF(socket_options); i++)
        setsockopt(peer, socket_options[i].level, socket_options[i].name, &socket_options[i].value,
                   sizeof(int));
    socklen_t size = host->any.sa_family == AF_INET ? sizeof host->v4 : sizeof host->v6;
    if (connect(peer, &host->any, size) == 0 || errno == EINPROGRESS)
        return 0;
    return fault_set(fault, FAULT_UNREACHABLE, "%m");
}
