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
/// Until a caller has proved itself.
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

/// Nothing unless the file is whole, and this user's alone.
std::optional<RendezvousAddress> address_in_file(const fs::path& path) {
    const Descriptor file{open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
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
    const Descriptor file{open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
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

Descriptor stream_socket(int family) {
    Descriptor socket{::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    const int yes = 1;
    const int no = 0;
    setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (family == AF_INET6) setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    return socket;
}

Descriptor listen_at(const std::vector<std::string>& hosts, const std::string& port) {
    for (const std::string& host : hosts) {
        const AddressList address = look_up(host.c_str(), port);
        if (!address) continue;
        Descriptor socket = stream_socket(address->ai_family);
        if (bind(socket.get(), address->ai_addr, address->ai_addrlen) == 0 &&
            listen(socket.get(), SOMAXCONN) == 0)
            return socket;
    }
    throw InputError(
        {}, fmt::format("cannot listen for the other ranks on port {}: {}", port, std::strerror(errno)),
        "set PCCLAB_RENDEZVOUS to this host and a free port");
}

std::string port_of(const Descriptor& socket) {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    std::array<char, NI_MAXSERV> port{};
    getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
    getnameinfo(reinterpret_cast<sockaddr*>(&address), size, nullptr, 0, port.data(), port.size(),
                NI_NUMERICSERV);
    return port.data();
}

/// Throws ChannelLost.
FrameChannel call_address(const RendezvousAddress& address, SteadyClock::time_point deadline) {
    const AddressList all = look_up(address.host.c_str(), address.port);
    int error = errno;
    for (const addrinfo* one = all.get(); one != nullptr; one = one->ai_next) {
        Descriptor socket = stream_socket(one->ai_family);
        error = connect(socket.get(), one->ai_addr, one->ai_addrlen) == 0 ? 0 : errno;
        if (pollfd wait{socket.get(), POLLOUT}; error == EINPROGRESS) {
            socklen_t size = sizeof error;
            error = ETIMEDOUT;
            // One address that swallows calls must leave time for the next.
            if (poll(&wait, 1, milliseconds_until(std::min(deadline, deadline_in(3s)))) == 1) {
                getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
            }
        }
        if (error == 0) return FrameChannel{std::move(socket)};
    }
    throw ChannelLost{fmt::format("cannot be reached ({})", std::strerror(error))};
}

/// Throws ChannelLost.
void prove_to_first(FrameChannel& channel, const std::string& secret, SteadyClock::time_point deadline) {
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

RendezvousPoint::RendezvousPoint(const LauncherWorld& world) : most_callers_(world.size + 64) {
    const std::optional<RendezvousAddress> given = address_in_environment();
    RendezvousAddress address = given.value_or(
        RendezvousAddress{world.is_on_one_host ? "127.0.0.1" : machine_name(), "0", random_hex(32)});
    // A host's own name often resolves to loopback there, and to something else for the others.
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
        return "something called with another secret, so give every rank the same PCCLAB_SECRET";
    return "see what the launcher printed, raise testbed.timeout, or " + std::string{without_shared_folder};
}

void RendezvousPoint::accept_callers() {
    for (std::size_t count = 0; count < most_callers_ / 2; ++count) {
        Descriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
        if (!socket) return;
        // The one that has been silent longest makes room. If it was a rank, it calls again.
        if (callers_.size() == most_callers_) callers_.pop_front();
        Caller caller{FrameChannel{std::move(socket)}, random_hex(challenge_digits / 2)};
        caller.channel.limit_frames(largest_proof);
        try {
            caller.channel.send(caller.challenge, Time{});
            callers_.push_back(std::move(caller));
        } catch (const ChannelLost&) {
            // It has hung up already.
        }
    }
}

bool RendezvousPoint::has_proved(Caller& caller) {
    const std::optional<std::string> answer = caller.channel.take();
    if (!answer) return false;
    const std::string own = answer->substr(0, challenge_digits);
    if (!is_same_proof(answer->substr(own.size()), proof_of(secret_, "rank", caller.challenge + own))) {
        ++refused_;
        throw ChannelLost{"lacks the secret"};
    }
    caller.channel.send(proof_of(secret_, "first", caller.challenge + own), Time{});
    caller.channel.limit_frames(FrameChannel::largest_frame);
    return true;
}

std::optional<FrameChannel> RendezvousPoint::admit(SteadyClock::time_point deadline) {
    do {
        accept_callers();
        std::vector<pollfd> waits{{listener_.get(), POLLIN}};
        for (auto caller = callers_.begin(); caller != callers_.end();) {
            try {
                if (has_proved(*caller)) {
                    FrameChannel channel = std::move(caller->channel);
                    callers_.erase(caller);
                    return channel;
                }
                waits.push_back({caller++->channel.readable_file(), POLLIN});
            } catch (const ChannelLost&) {
                caller = callers_.erase(caller);
            }
        }
        poll(waits.data(), waits.size(), milliseconds_until(deadline));
    } while (SteadyClock::now() < deadline);
    return std::nullopt;
}

FrameChannel join_rendezvous(const LauncherWorld& world, Time patience) {
    const SteadyClock::time_point deadline = deadline_in(patience);
    const std::optional<RendezvousAddress> given = address_in_environment();
    std::string trouble = "never wrote " + rendezvous_file(world).string();
    for (; SteadyClock::now() < deadline && !interrupted(); std::this_thread::sleep_for(50ms)) {
        // A file that an earlier launch left is replaced sooner or later.
        const std::optional<RendezvousAddress> address =
            given ? given : address_in_file(rendezvous_file(world));
        if (!address) continue;
        try {
            FrameChannel channel = call_address(*address, deadline);
            prove_to_first(channel, address->secret, deadline);
            return channel;
        } catch (const ChannelLost& loss) {
            if (trouble.ends_with("secret")) continue;
            trouble = fmt::format("at {} port {} {}", printable(address->host), printable(address->port),
                                  loss.what());
        }
    }
    throw InputError({fmt::format("rank {} on {}", world.rank, machine_name())},
                     fmt::format("in {}, rank 0 {}", rounded_text(patience), trouble), without_shared_folder);
}

}  // namespace pcclab
