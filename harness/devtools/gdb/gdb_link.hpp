// The transport of GDB's remote protocol.
#pragma once

#include <optional>
#include <string>

namespace pcclab {

/// Sends and receives GDB's packets, over one connection on the loopback address.
class GdbLink {
public:
    /// Binds the port, or any free port if it is 0. Throws InputError.
    explicit GdbLink(int port);
    GdbLink(GdbLink&&) = delete;
    ~GdbLink();

    int port() const { return port_; }
    /// Starts to listen. Before this, GDB's connection is refused, and GDB tries again by itself.
    void listen() const;
    /// Waits for GDB to connect. Returns false if pcclab is interrupted first.
    bool accept();
    /// Waits for a packet. Returns nothing once GDB has gone, or pcclab is interrupted.
    std::optional<std::string> receive();
    void send(const std::string& packet) const;
    /// Returns at once whether GDB has sent Ctrl-C, or has gone.
    bool wants_attention() const;
    void close();

private:
    std::optional<char> next_byte();

    int socket_;
    int port_;
    std::string unread_;
};

}  // namespace pcclab
