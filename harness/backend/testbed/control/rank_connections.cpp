#include "backend/testbed/control/rank_connections.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <csignal>
#include <cstring>
#include <numeric>
#include <thread>

#include "backend/testbed/control/rank_process.hpp"
#include "backend/testbed/control/scenario_digest.hpp"
#include "backend/testbed/launch/remote_shell.hpp"
#include "backend/testbed/launch/rendezvous.hpp"
#include "document/toml_text.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

/// Each rank takes a socket, and the usual soft limit is 1024 open files.
void allow_many_files() {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur =
        std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, rlim_t{4} * most_testbed_ranks));
    setrlimit(RLIMIT_NOFILE, &files);
}

std::string some_of(std::vector<std::string> names) {
    constexpr std::size_t shown = 4;
    const std::size_t more = names.size() - std::min(names.size(), shown);
    names.resize(names.size() - more);
    return join(names, ", ") + (more != 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace

RankConnections::RankConnections(const Scenario& scenario)
    : scenario_(scenario),
      timeout_(scenario.testbed->timeout),
      digest_(digest_of(scenario)),
      links_(scenario.topology().hosts) {}

RankConnections::~RankConnections() {
    if (!is_shut_down_) shut_down({protocol::status_stalled, "the coordinator failed"});
}

std::string RankConnections::name(HostId rank) const {
    return fmt::format("rank {}{}", rank, host(rank).empty() ? "" : " on " + host(rank));
}

void RankConnections::connect_all() {
    allow_many_files();
    std::vector<HostId> own(size());
    std::iota(own.begin(), own.end(), 0);
    if (const std::optional<LauncherWorld> world = LauncherWorld::of_this_process()) {
        own = {0};
        accept_launched(*world);
    } else if (!scenario_.testbed->hosts.empty()) {
        start_over_ssh();
    } else {
        // This throws on a machine without a device, before any process is started.
        choose_rdma_port(*scenario_.testbed);
        for (const HostId rank : own) start_here(rank);
    }
    const std::vector<protocol::Hello> hellos = gather<protocol::Hello>("arrive", own);
    for (const HostId rank : own) check_hello(rank, hellos[rank]);
}

/// Returns the end that the rank's process is to have. That process ignores Ctrl-C and leaves it to the
/// coordinator, which then asks it for what it has recorded.
FileDescriptor RankConnections::open_channel(HostId rank) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw InputError({}, fmt::format("cannot make a socket for rank {}: {}", rank, std::strerror(errno)),
                         "raise `ulimit -n`");
    }
    FileDescriptor far{ends[1]};
    links_[rank].channel.emplace(FileDescriptor{ends[0]});
    return far;
}

void RankConnections::start_here(HostId rank) {
    links_[rank].host = machine_name();
    FileDescriptor socket = open_channel(rank);
    const auto run = [&] {
        FrameChannel channel{std::move(socket)};
        return run_rank(scenario_, rank, channel).shutdown.status;
    };
    links_[rank].child = std::make_unique<ChildProcess>(
        run, ChildProcessOptions{.kept_files = std::vector{socket.get()}, .ignored_signals = {SIGINT}});
}

void RankConnections::start_over_ssh() {
    launch_ = "ssh";
    HostId rank = 0;
    for (const ListedHost& listed : scenario_.testbed->hosts) {
        for (std::uint32_t slot = 0; slot < listed.slots && rank < size(); ++slot, ++rank) {
            links_[rank].host = listed.name;
            const FileDescriptor socket = open_channel(rank);
            links_[rank].child =
                std::make_unique<ChildProcess>(remote_command(listed, {"testbed", "rank"}),
                                               ChildProcessOptions{.input = socket.get(),
                                                                   .output = socket.get(),
                                                                   .kept_files = std::vector<int>{},
                                                                   .ignored_signals = {SIGINT}});
            // By default sshd refuses connections once ten are logging in.
            if (slot % 8 == 7 && slot + 1 < listed.slots) std::this_thread::sleep_for(500ms);
        }
    }
    protocol::ScenarioMessage sent{0, scenario_.files};
    sent.files["scenario.toml"] = to_toml(scenario_.resolved);
    for (; sent.rank < size() && (sent.rank == 0 || links_[sent.rank - 1].send_error.empty()); ++sent.rank) {
        send(sent.rank, sent);
    }
}

void RankConnections::accept_launched(const LauncherWorld& world) {
    launch_ = world.launcher;
    if (world.rank != 0) {
        throw InputError({}, fmt::format("this command was started {} times by {}", world.size, launch_),
                         "only `run` and `testbed calibrate` work that way, so start it once, with --hosts");
    }
    start_here(0);
    RendezvousPoint point{world};
    const SteadyClock::time_point deadline = deadline_in(timeout_);
    std::vector<std::pair<HostId, protocol::Hello>> hellos;
    while (hellos.size() + 1 < size() && SteadyClock::now() < deadline && !interrupted()) {
        std::optional<FrameChannel> channel = point.accept_rank(std::min(deadline, deadline_in(100ms)));
        if (!channel) continue;
        protocol::Message message;
        try {
            message = protocol::decode(channel->await(deadline).value_or(""));
        } catch (const ChannelLost& loss) {
            throw InputError({}, fmt::format("a rank {}", loss.what()),
                             "see what the launcher printed, and run the same pcclab on every host");
        }
        const auto* hello = std::get_if<protocol::Hello>(&message);
        if (hello == nullptr || hello->rank >= size() || links_[hello->rank].channel) {
            throw InputError({}, "a rank connected twice, or belongs to another launch",
                             "give each launch its own folder, or its own PCCLAB_SECRET");
        }
        links_[hello->rank] = {printable(hello->host), std::move(channel)};
        hellos.emplace_back(hello->rank, *hello);
    }
    // The scenarios are compared only after all have arrived, so that every rank is told of a mismatch.
    for (const auto& [rank, hello] : hellos) check_hello(rank, hello);
    std::vector<std::string> missing;
    for (HostId rank = 0; rank < size(); ++rank) {
        if (!links_[rank].channel) missing.push_back(name(rank));
    }
    if (missing.empty()) return;
    throw InputError({},
                     fmt::format("{} did not arrive at {} within {}", some_of(missing), machine_name(),
                                 rounded_text(timeout_)),
                     point.hint());
}

void RankConnections::check_hello(HostId rank, const protocol::Hello& hello) {
    links_[rank].host = printable(hello.host);
    if (const std::string difference = digest_difference(hello.digest, digest_); !difference.empty()) {
        throw InputError({name(rank)}, "it has another scenario: " + printable(difference),
                         "give every rank the same files, options and pcclab");
    }
}

void RankConnections::send(HostId rank, const protocol::Message& message) {
    RankLink& link = links_[rank];
    if (!link.channel || link.is_lost || !link.send_error.empty()) return;
    try {
        link.channel->send(protocol::encode(message), timeout_);
    } catch (const ChannelLost& loss) {
        link.send_error = loss.what();
        link.may_have_more = true;
    }
}

void RankConnections::broadcast(const protocol::Message& message) {
    for (HostId rank = 0; rank < size(); ++rank) send(rank, message);
}

std::string RankConnections::describe_loss(RankLink& link, const std::string& loss) const {
    // A child's files close a moment before its exit status is available.
    for (int tries = 0; link.child && !link.child->status() && tries < 50; ++tries)
        std::this_thread::sleep_for(10ms);
    const std::optional<int> status = link.child ? link.child->status() : std::nullopt;
    if (!status) return loss;
    if (launch_ == "ssh") return fmt::format("{} (ssh ended with status {})", loss, *status);
    return *status > 128
               ? fmt::format("was killed by signal {} ({})", *status - 128, strsignal(*status - 128))
               : fmt::format("ended with status {}", *status);
}

std::optional<RankConnections::RankEvent> RankConnections::try_receive(HostId rank) {
    RankLink& link = links_[rank];
    if (link.is_lost || !link.may_have_more) return std::nullopt;
    try {
        if (const std::optional<std::string> frame = link.channel->take())
            return RankEvent{rank, protocol::decode(*frame)};
        if (!link.send_error.empty()) throw ChannelLost{link.send_error};
    } catch (const ChannelLost& loss) {
        link.is_lost = true;
        return RankEvent{rank, std::nullopt, describe_loss(link, loss.what())};
    }
    link.may_have_more = false;
    return std::nullopt;
}

std::optional<RankConnections::RankEvent> RankConnections::receive(SteadyClock::time_point deadline) {
    while (true) {
        if (SteadyClock::now() >= next_heartbeat_) {
            broadcast(protocol::Heartbeat{});
            next_heartbeat_ = deadline_in(timeout_ / 4);
        }
        for (HostId turn = 0; turn < size(); ++turn) {
            if (std::optional<RankEvent> event = try_receive(next_to_read_++ % size())) return event;
        }
        std::vector<pollfd> waits;
        for (const RankLink& link : links_)
            waits.push_back({link.is_lost ? -1 : link.channel->readable_file(), POLLIN});
        const int ready =
            poll(waits.data(), waits.size(), milliseconds_until(std::min(deadline, next_heartbeat_)));
        if (ready < 0 || (ready == 0 && SteadyClock::now() >= deadline)) return std::nullopt;
        for (HostId rank = 0; rank < size(); ++rank) links_[rank].may_have_more |= waits[rank].revents != 0;
    }
}

void RankConnections::fail_for(const RankEvent& event) const {
    const auto* error = event.message ? std::get_if<protocol::ErrorMessage>(&*event.message) : nullptr;
    if (error == nullptr) {
        throw InputError(
            {},
            fmt::format("{} {}", name(event.rank), event.message ? "sent an unexpected message" : event.loss),
            launch_ == "ssh" ? "check that `ssh HOST` needs no password, and that pcclab has the same path "
                               "there, or set PCCLAB_REMOTE_PROGRAM"
                             : "see what it printed");
    }
    const std::string text = printable(error->message);
    const std::size_t hint = text.find("; ");
    throw InputError({name(event.rank)}, text.substr(0, hint),
                     hint == std::string::npos ? "see what it printed" : text.substr(hint + 2));
}

std::vector<protocol::Message> RankConnections::gather_any(std::size_t type, std::string_view task,
                                                           std::vector<HostId> ranks) {
    if (ranks.empty()) {
        ranks.resize(size());
        std::iota(ranks.begin(), ranks.end(), 0);
    }
    std::map<HostId, protocol::Message> answers;
    const SteadyClock::time_point deadline = deadline_in(timeout_);
    while (answers.size() < ranks.size()) {
        if (std::optional<RankEvent> event = receive(deadline)) {
            if (!event->message || event->message->index() != type ||
                !std::ranges::binary_search(ranks, event->rank))
                fail_for(*event);
            answers[event->rank] = std::move(*event->message);
        } else if (interrupted() || SteadyClock::now() >= deadline) {
            std::vector<std::string> late;
            for (const HostId rank : ranks) {
                if (!answers.contains(rank)) late.push_back(name(rank));
            }
            throw InputError(
                {}, fmt::format("{} did not {} within {}", some_of(late), task, rounded_text(timeout_)),
                "check that host, or raise testbed.timeout");
        }
    }
    std::vector<protocol::Message> all;
    for (auto& answer : answers) all.push_back(std::move(answer.second));
    return all;
}

void RankConnections::shut_down(const protocol::Shutdown& shutdown) {
    is_shut_down_ = true;
    broadcast(shutdown);
    const SteadyClock::time_point deadline = deadline_in(std::min<Time>(timeout_, 10s));
    for (RankLink& link : links_) {
        if (!link.child) {
            // A launcher kills all ranks when one fails, so they wait for this channel to close, which is
            // after the result is written.
            if (link.channel && shutdown.status != 0) link.channel->close_at_exit();
            continue;
        }
        while (!link.is_lost && !link.child->status() && SteadyClock::now() < deadline) {
            // The rank's messages are drained, since one that is blocked in sending would never read the
            // Shutdown.
            pollfd wait{link.channel->readable_file(), POLLIN};
            if (std::array<char, 1 << 14> unwanted;
                poll(&wait, 1, 10) == 1 && read(wait.fd, unwanted.data(), unwanted.size()) <= 0) {
                std::this_thread::sleep_for(1ms);
            }
        }
    }
}

}  // namespace pcclab
