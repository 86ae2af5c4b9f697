#include "devtools/gdb/gdb_link.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <numeric>
#include <utility>

#include "system/listening.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

bool is_readable(int socket, int milliseconds) {
    pollfd entry{socket, POLLIN, 0};
    return poll(&entry, 1, milliseconds) > 0;
}

bool await(int socket) {
    while (socket >= 0 && !interrupted()) {
        if (is_readable(socket, 100)) return true;
    }
    return false;
}

void turn_on(int socket, int level, int option) {
    const int on = 1;
    setsockopt(socket, level, option, &on, sizeof on);
}

}  // namespace

GdbLink::GdbLink(int port) : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    turn_on(socket_, SOL_SOCKET, SO_REUSEADDR);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(socket_, generic, size) != 0 || getsockname(socket_, generic, &size) != 0) {
        close();
        ListenAddress{.port = port}.fail_to_bind("--gdb");
    }
    port_ = ntohs(address.sin_port);
}

GdbLink::~GdbLink() {
    close();
}

void GdbLink::close() {
    if (socket_ >= 0) ::close(std::exchange(socket_, -1));
}

void GdbLink::listen() const {
    if (::listen(socket_, 1) != 0) ListenAddress{.port = port_}.fail_to_bind("--gdb");
}

bool GdbLink::accept() {
    const int connection = await(socket_) ? accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC) : -1;
    close();
    socket_ = connection;
    turn_on(socket_, IPPROTO_TCP, TCP_NODELAY);
    return socket_ >= 0;
}

std::optional<char> GdbLink::next_byte() {
    if (unread_.empty()) {
        std::array<char, 4096> block;
        const ssize_t count = await(socket_) ? recv(socket_, block.data(), block.size(), 0) : 0;
        if (count <= 0) return std::nullopt;
        unread_.assign(block.rend() - count, block.rend());
    }
    const char byte = unread_.back();
    unread_.pop_back();
    return byte;
}

/// A packet arrives as "$PACKET#CHECKSUM". TCP delivers the bytes intact, so the checksum and the
/// acknowledgements are not checked.
std::optional<std::string> GdbLink::receive() {
    constexpr std::size_t longest = 1 << 16;
    std::optional<char> byte;
    while ((byte = next_byte()) && *byte != '$') {
    }
    std::string packet;
    while (byte && (byte = next_byte()) && *byte != '#' && packet.size() < longest) packet += *byte;
    if (byte != '#' || !next_byte() || !next_byte()) return std::nullopt;
    ::send(socket_, "+", 1, MSG_NOSIGNAL);
    return packet;
}

void GdbLink::send(const std::string& packet) const {
    std::string body;
    for (const char c : packet) {
        const bool escaped = c == '$' || c == '#' || c == '}' || c == '*';
        body += escaped ? std::string{'}', static_cast<char>(c ^ 0x20)} : std::string{c};
    }
    const std::string framed =
        fmt::format("${}#{:02x}", body, std::accumulate(body.begin(), body.end(), 0U) & 0xff);
    ::send(socket_, framed.data(), framed.size(), MSG_NOSIGNAL);
}

bool GdbLink::wants_attention() const {
    for (char byte = 0; is_readable(socket_, 0);) {
        if (recv(socket_, &byte, 1, 0) <= 0 || byte == '\x03') return true;
    }
    return false;
}

}  // namespace pcclab
