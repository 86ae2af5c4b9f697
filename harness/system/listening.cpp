#include "system/listening.hpp"

#include <arpa/inet.h>

#include "support/error.hpp"
#include "support/text.hpp"

namespace pcclab {

void ListenAddress::check() const {
    in6_addr parsed{};
    if (inet_pton(AF_INET, host.c_str(), &parsed) == 1 || inet_pton(AF_INET6, host.c_str(), &parsed) == 1)
        return;
    throw InputError({"--listen"}, in_quotes(host) + " is not an IP address",
                     "give one of this machine's, or 0.0.0.0 for all of them");
}

std::string ListenAddress::text() const {
    return (host.find(':') == std::string::npos ? host : '[' + host + ']') + ':' + std::to_string(port);
}

void ListenAddress::fail_to_bind(const std::string& option) const {
    throw InputError(
        {option},
        "cannot listen on " + text() + ": the port is busy or reserved, or the address is not this machine's",
        "choose another port, or 0 for any that is free");
}

}  // namespace pcclab
