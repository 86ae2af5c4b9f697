// How the ranks that mpirun or srun started find rank 0, which is the coordinator.
//
// Rank 0 listens on a TCP port. It writes its address and a new secret to a file in the working folder that
// only the user can read, and the other ranks poll for that file. Without a shared folder,
// PCCLAB_RENDEZVOUS=HOST:PORT and PCCLAB_SECRET give the same.
//
// Anyone may connect to the port, so each end proves that it has the secret, which never crosses the network:
//
//   rank 0 -> rank    C, a random challenge
//   rank -> rank 0    N, a random challenge of its own, and HMAC-SHA256(secret, "rank" + C + N)
//   rank 0 -> rank    HMAC-SHA256(secret, "first" + C + N)
//
// Until a peer has given its proof, its frames are limited in size, and so is the number of such peers. The
// messages that follow are neither encrypted nor signed.
#include "backend/testbed/launch/rendezvous.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <poll.h>
#include <sys/stat.h>

#include <cstring>
#include <thread>

#include "results/staged_folder.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "system/process.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

constexpr std::string_view rendezvous_format = "pcclab-rendezvous-1";
constexpr std::size_t challenge_digits = 32;
/// No longer frame is accepted from a peer that has not proved that it has the secret.
constexpr Bytes largest_proof = 256_B;
constexpr std::string_view without_shared_folder =
    "start every rank in one shared folder, or give each PCCLAB_RENDEZVOUS=HOST:PORT of the first and the "
    "same PCCLAB_SECRET";

struct RendezvousAddress {
    std::string host;
    std::string port;
    std::string secret;
};

std::optional<RendezvousAddress> address_in_environment() {
    constexpr std::size_t shortest_secret = 16;
    const std::string place = environment_value("PCCLAB_RENDEZVOUS");
    if (place.empty()) return std::nullopt;
    const std::size_t colon = place.rfind(':');
    RendezvousAddress address{place.substr(0, colon), place.substr(colon + 1),
                              environment_value("PCCLAB_SECRET")};
    const double port = parse_number(address.port).value_or(0);
    if (colon == std::string::npos || colon == 0 || port < 1 || port > UINT16_MAX) {
        throw InputError({"PCCLAB_RENDEZVOUS"}, in_quotes(place) + " is not HOST:PORT",
                         "name the first rank's host, and a free port");
    }
    std::erase_if(address.host, [](char c) { return c == '[' || c == ']'; });
    if (address.secret.size() < shortest_secret) {
        throw InputError(
            {"PCCLAB_SECRET"}, "the rendezvous has no secret, or too short a one",
            fmt::format("give every rank the same {} or more random characters", shortest_secret));
    }
    return address;
}

fs::path rendezvous_file(const LauncherWorld& world) {
    return fs::absolute(".pcclab-" + folder_name("rendezvous" + world.job));
}

/// Returns nothing unless the file is complete, and only this user can read or write it.
std::optional<RendezvousAddress> address_in_file(const fs::path& path) {
    const FileDescriptor file{open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
    struct stat status {};
    if (fstat(file.get(), &status) != 0 || status.st_uid != geteuid() || (status.st_mode & 077) != 0)
        return std::nullopt;
    std::string text(1024, '\0');
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(0, read(file.get(), text.data(), text.size()))));
    const std::vector<std::string> lines = split(text, '\n');
    if (lines.size() != 5 || lines[0] != rendezvous_format) return std::nullopt;
    return RendezvousAddress{lines[1], lines[2], lines[3]};
}

void publish_address(const fs::path& path, const RendezvousAddress& address) {
    const std::string text =
        fmt::format("{}\n{}\n{}\n{}\n", rendezvous_format, address.host, address.port, address.secret);
    unlink(path.c_str());
    const FileDescriptor file{open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    if (file && write(file.get(), text.data(), text.size()) == std::ssize(text)) return;
    throw InputError({path}, fmt::format("cannot write this: {}", std::strerror(errno)),
                     without_shared_folder);
}

/// `role` keeps one end's proof from serving as the other's.
std::string proof_of(const std::string& secret, std::string_view role, std::string_view challenge) {
    const auto bytes = [](std::string_view text) {
        return reinterpret_cast<const std::uint8_t*>(text.data());
    };
    hmac_sha256_ctx context{};
    hmac_sha256_set_key(&context, secret.size(), bytes(secret));
    for (const std::string_view part : {role, challenge})
        hmac_sha256_update(&context, part.size(), bytes(part));
    std::string proof(SHA256_DIGEST_SIZE, '\0');
    hmac_sha256_digest(&context, proof.size(), reinterpret_cast<std::uint8_t*>(proof.data()));
    return proof;
}

bool is_same_proof(std::string_view given, std::string_view right) {
    return given.size() == right.size() && memeql_sec(given.data(), right.data(), right.size()) != 0;
}

using AddressList = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

AddressList look_up(const char* host, const std::string& port) {
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (getaddrinfo(host, port.c_str(), &hints, &found) != 0) errno = EHOSTUNREACH;
    return {found, freeaddrinfo};
}

FileDescriptor stream_socket(int family) {
    FileDescriptor socket{::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    const int yes = 1;
    const int no = 0;
    setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (family == AF_INET6) setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    return socket;
}

FileDescriptor listen_at(const std::vector<std::string>& hosts, const std::string& port) {
    for (const std::string& host : hosts) {
        const AddressList address = look_up(host.c_str(), port);
        if (!address) continue;
        FileDescriptor socket = stream_socket(address->ai_family);
        if (bind(socket.get(), address->ai_addr, address->ai_addrlen) == 0 &&
            listen(socket.get(), SOMAXCONN) == 0)
            return socket;
    }
    throw InputError(
        {}, fmt::format("cannot listen for the other ranks on port {}: {}", port, std::strerror(errno)),
        "set PCCLAB_RENDEZVOUS to this host and a free port");
}

std::string port_of(const FileDescriptor& socket) {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    std::array<char, NI_MAXSERV> port{};
    getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
    getnameinfo(reinterpret_cast<sockaddr*>(&address), size, nullptr, 0, port.data(), port.size(),
                NI_NUMERICSERV);
    return port.data();
}

/// Connects to the first of the host's addresses that answers. Throws ChannelLost.
FrameChannel connect_to(const RendezvousAddress& address, SteadyClock::time_point deadline) {
    const AddressList all = look_up(address.host.c_str(), address.port);
    int error = errno;
    for (const addrinfo* one = all.get(); one != nullptr; one = one->ai_next) {
        FileDescriptor socket = stream_socket(one->ai_family);
        error = connect(socket.get(), one->ai_addr, one->ai_addrlen) == 0 ? 0 : errno;
        if (pollfd wait{socket.get(), POLLOUT}; error == EINPROGRESS) {
            socklen_t size = sizeof error;
            error = ETIMEDOUT;
            // An address that silently drops the connection must leave time for the next.
            if (poll(&wait, 1, milliseconds_until(std::min(deadline, deadline_in(3s)))) == 1) {
                getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
            }
        }
        if (error == 0) return FrameChannel{std::move(socket)};
    }
    throw ChannelLost{fmt::format("cannot be reached ({})", std::strerror(error))};
}

/// Runs the joining rank's side of the handshake. Throws ChannelLost.
void authenticate_with_rank_0(FrameChannel& channel, const std::string& secret,
                              SteadyClock::time_point deadline) {
    channel.limit_frames(largest_proof);
    const std::optional<std::string> challenge = channel.await(deadline);
    if (!challenge) throw ChannelLost{"does not answer"};
    const std::string own = random_hex(challenge_digits / 2);
    channel.send(own + proof_of(secret, "rank", *challenge + own), 1s);
    std::optional<std::string> proof;
    try {
        proof = channel.await(deadline);
    } catch (const ChannelLost&) {
        throw ChannelLost{"did not accept this rank's secret"};
    }
    if (!proof) throw ChannelLost{"does not answer"};
    if (!is_same_proof(*proof, proof_of(secret, "first", *challenge + own)))
        throw ChannelLost{"does not have this run's secret"};
    channel.limit_frames(FrameChannel::largest_frame);
}

}  // namespace

RendezvousPoint::RendezvousPoint(const LauncherWorld& world) : most_pending_(world.size + 64) {
    const std::optional<RendezvousAddress> given = address_in_environment();
    RendezvousAddress address = given.value_or(
        RendezvousAddress{world.is_on_one_host ? "127.0.0.1" : machine_name(), "0", random_hex(32)});
    // Any other name means all interfaces, since a host's own name often resolves to loopback on that host.
    const bool is_private =
        address.host.starts_with("127.") || address.host == "::1" || address.host == "localhost";
    listener_ = listen_at(is_private ? std::vector{address.host} : std::vector<std::string>{"::", "0.0.0.0"},
                          address.port);
    secret_ = address.secret;
    if (given) return;
    address.port = port_of(listener_);
    file_ = rendezvous_file(world);
    publish_address(file_, address);
}

RendezvousPoint::~RendezvousPoint() {
    if (!file_.empty()) unlink(file_.c_str());
}

std::string RendezvousPoint::hint() const {
    if (refused_ != 0 && file_.empty())
        return "something connected with another secret, so give every rank the same PCCLAB_SECRET";
    return "see what the launcher printed, raise testbed.timeout, or " + std::string{without_shared_folder};
}

void RendezvousPoint::accept_pending() {
    for (std::size_t count = 0; count < most_pending_ / 2; ++count) {
        FileDescriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
        if (!socket) return;
        // The oldest pending connection makes room. If it was a rank, that connects again.
        if (pending_.size() == most_pending_) pending_.pop_front();
        PendingPeer peer{FrameChannel{std::move(socket)}, random_hex(challenge_digits / 2)};
        peer.channel.limit_frames(largest_proof);
        try {
            peer.channel.send(peer.challenge, Time{});
            pending_.push_back(std::move(peer));
        } catch (const ChannelLost&) {
            // The peer has closed the connection already.
        }
    }
}

bool RendezvousPoint::has_proved(PendingPeer& peer) {
    const std::optional<std::string> answer = peer.channel.take();
    if (!answer) return false;
    const std::string own = answer->substr(0, challenge_digits);
    if (!is_same_proof(answer->substr(own.size()), proof_of(secret_, "rank", peer.challenge + own))) {
        ++refused_;
        throw ChannelLost{"lacks the secret"};
    }
    peer.channel.send(proof_of(secret_, "first", peer.challenge + own), Time{});
    peer.channel.limit_frames(FrameChannel::largest_frame);
    return true;
}

std::optional<FrameChannel> RendezvousPoint::accept_rank(SteadyClock::time_point deadline) {
    do {
        accept_pending();
        std::vector<pollfd> waits{{listener_.get(), POLLIN}};
        for (auto peer = pending_.begin(); peer != pending_.end();) {
            try {
                if (has_proved(*peer)) {
                    FrameChannel channel = std::move(peer->channel);
                    pending_.erase(peer);
                    return channel;
                }
                waits.push_back({peer++->channel.readable_file(), POLLIN});
            } catch (const ChannelLost&) {
                peer = pending_.erase(peer);
            }
        }
        poll(waits.data(), waits.size(), milliseconds_until(deadline));
    } while (SteadyClock::now() < deadline);
    return std::nullopt;
}

FrameChannel join_rendezvous(const LauncherWorld& world, Time timeout) {
    const SteadyClock::time_point deadline = deadline_in(timeout);
    const std::optional<RendezvousAddress> given = address_in_environment();
    std::string failure = "never wrote " + rendezvous_file(world).string();
    for (; SteadyClock::now() < deadline && !interrupted(); std::this_thread::sleep_for(50ms)) {
        // The file is read each time, since rank 0 will replace one that an earlier launch left.
        const std::optional<RendezvousAddress> address =
            given ? given : address_in_file(rendezvous_file(world));
        if (!address) continue;
        try {
            FrameChannel channel = connect_to(*address, deadline);
            authenticate_with_rank_0(channel, address->secret, deadline);
            return channel;
        } catch (const ChannelLost& loss) {
            if (failure.ends_with("secret")) continue;
            failure = fmt::format("at {} port {} {}", printable(address->host), printable(address->port),
                                  loss.what());
        }
    }
    throw InputError({fmt::format("rank {} on {}", world.rank, machine_name())},
                     fmt::format("in {}, rank 0 {}", rounded_text(timeout), failure), without_shared_folder);
}

}  // namespace pcclab
