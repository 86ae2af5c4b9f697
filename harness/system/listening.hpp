#pragma once

#include <string>

namespace pcclab {

/// Where a server listens.
struct ListenAddress {
    /// Throws InputError unless `host` is an IPv4 or IPv6 address.
    void check() const;
    /// As in a URL: "127.0.0.1:9464" or "[::1]:9464".
    std::string text() const;
    /// Throws the InputError for an address that could not be bound. `option` sets the port.
    [[noreturn]] void fail_to_bind(const std::string& option) const;

    std::string host = "127.0.0.1";
    /// 0 takes any that is free.
    int port = 0;
};

}  // namespace pcclab
