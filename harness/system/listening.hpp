// The address and port at which a server listens.
#pragma once

#include <string>

namespace pcclab {

struct ListenAddress {
    /// Throws InputError unless `host` is an IPv4 or IPv6 address.
    void check() const;
    /// Writes the address as a URL does: "127.0.0.1:9464" or "[::1]:9464".
    std::string text() const;
    /// Throws the InputError for an address that could not be bound. `option` is the one that sets the port.
    [[noreturn]] void fail_to_bind(const std::string& option) const;

    std::string host = "127.0.0.1";
    /// Port 0 stands for any port that is free.
    int port = 0;
};

}  // namespace pcclab
