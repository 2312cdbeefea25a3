#include "client/library/connection/tcp.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>

#include "protocol/common/macros.h"
#include "protocol/endpoint.h"

#define SCHEME "tcp://"

/* A silent host is given up after 30 s, whether or not anything is being sent to it. */
static const struct {
    int level, name, value;
} socket_options[] = {
    { IPPROTO_TCP, TCP_NODELAY, 1 },          { SOL_SOCKET, SO_KEEPALIVE, 1 },
    { IPPROTO_TCP, TCP_KEEPIDLE, 15 },        { IPPROTO_TCP, TCP_KEEPINTVL, 5 },
    { IPPROTO_TCP, TCP_USER_TIMEOUT, 30000 },
};

/* NULL, or what is wrong with the URL. */
static const char *parse_url(const char *url, struct endpoint *endpoint)
{
    char text[ADDRESS_TEXT_BYTES];
    if (strlen(url) >= sizeof text)
        return "is too long";
    if (strncasecmp(url, SCHEME, strlen(SCHEME)) != 0)
        return "is neither a path nor tcp://HOST:PORT";
    size_t length = (size_t)snprintf(text, sizeof text, "%s", url + strlen(SCHEME));
    if (length > 0 && text[length - 1] == '/')
        text[length - 1] = 0;
    if (strchr(text, '/'))
        return "has a path";
    const char *flaw = endpoint_parse(text, endpoint);
    return flaw || endpoint->port ? flaw : "has port 0";
}

int tcp_resolve(struct address *address, const char *url, struct fault *fault)
{
    /* It may be a token, which must not reach a log. */
    if (strchr(url, '@'))
        return fault_set(fault, FAULT_INVALID,
                         "address: takes no user or token; set FFTD_TOKEN_FILE");
    struct endpoint endpoint;
    const char *flaw = parse_url(url, &endpoint);
    if (flaw)
        return fault_set(fault, FAULT_INVALID, "address: %.280s %s", url, flaw);
    memcpy(address->text, url, strlen(url) + 1);

    char port[NI_MAXSERV];
    snprintf(port, sizeof port, "%u", endpoint.port);
    const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    struct addrinfo *found;
    int error = getaddrinfo(endpoint.host, port, &hints, &found);
    if (error)
        return fault_set(fault, error == EAI_MEMORY ? FAULT_NO_MEMORY : FAULT_UNREACHABLE,
                         "cannot find the host of %s: %s", url, gai_strerror(error));
    for (const struct addrinfo *each = found; each && address->host_count < ADDRESS_MAX_HOSTS;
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
