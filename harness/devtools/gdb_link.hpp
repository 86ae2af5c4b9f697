#pragma once

#include <optional>
#include <string>

namespace pcclab {

/// The packets of GDB's remote protocol, over one connection on the loopback address.
class GdbLink {
public:
    /// Takes the port, or with 0 any that is free. Throws InputError.
    explicit GdbLink(int port);
    GdbLink(GdbLink&&) = delete;
    ~GdbLink();

    int port() const { return port_; }
    /// Until then a debugger is refused, and tries again by itself.
    void listen() const;
    /// False if the program is interrupted first.
    bool accept();
    /// Nothing once the debugger has gone, or the program is interrupted.
    std::optional<std::string> receive();
    void send(const std::string& packet) const;
    /// Whether the debugger has sent Ctrl-C, or gone. It does not wait.
    bool wants_attention() const;
    void close();

private:
    std::optional<char> next_byte();

    int socket_;
    int port_;
    std::string unread_;
};

}  // namespace pcclab
